// The gains of `luge causal`, in each format.
#include <fmt/ranges.h>

#include <cmath>

#include "cli/causal/causal_report.h"
#include "cli/table.h"
#include "support/text.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::causal::Candidate;
using analysis::causal::Goal;
using analysis::causal::kCurveSteps;
using analysis::causal::Prediction;

constexpr std::array<size_t, 3> kShownSteps = {kCurveSteps / 4, kCurveSteps / 2, kCurveSteps};
// Gains that differ by this much are shown as a range.
constexpr double kLeastRange = 0.02;
constexpr double kHeavyShare = 0.05;
constexpr size_t kMostVerdicts = 3;

size_t percent_of(size_t step) { return step * 100 / kCurveSteps; }
// Without a minus sign before 0.
double percent(double share) { return std::round(share * 1e4) / 100 + 0.0; }

bool is_range(const Candidate& candidate, size_t step) {
    return candidate.most_gains[step] - candidate.least_gains[step] >= kLeastRange;
}

Cell gain_cell(const Candidate& candidate, size_t step) {
    auto whole = [](double share) { return std::lround(100 * share); };
    if (is_range(candidate, step))
        return {fmt::format("{}–{}%", whole(candidate.least_gains[step]), whole(candidate.most_gains[step])),
                Style::kNotable};
    return {fmt::format("{}%", whole(candidate.gains[step]))};
}

// A bar for each tenth of the speed-up, against the best gain of all.
std::string curve_text(const Candidate& candidate, double best) {
    constexpr std::array<std::string_view, 9> kBars = {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    std::string text;
    for (size_t step = 2; step <= kCurveSteps; step += 2)
        text +=
            kBars[std::lround(std::clamp(candidate.most_gains[step] / best, 0.0, 1.0) * (kBars.size() - 1))];
    return text;
}

std::string goal_sentence(const CausalReport& report) {
    const Prediction& prediction = report.prediction;
    const std::string cores =
        std::isfinite(prediction.cores)
            ? fmt::format(" on {:g} core{}", prediction.cores, prediction.cores == 1 ? "" : "s")
            : "";
    const std::string time = format_duration(prediction.value_ns);
    if (report.goal_kind == Goal::Kind::kLatency)
        return fmt::format("{} takes {} on average{}, over {}. How much less, if a function were faster by",
                           report.goal_name, time, cores, format_count(prediction.count, "call"));
    if (report.goal_kind == Goal::Kind::kRate)
        return fmt::format("{} comes every {}{}. How much sooner, if a function were faster by",
                           report.goal_name, time, cores);
    return fmt::format("The run takes {}{}. How much sooner it would end, if a function were faster by", time,
                       cores);
}

void add_verdicts(const CausalReport& report, std::vector<std::string>& sentences) {
    auto text_of = [&](trace::NameId name) {
        return shorten_name(printable(report.trace.names[name].text), 60);
    };
    size_t levelling = 0;
    std::vector<std::string> useless;
    for (const Candidate& candidate : report.prediction.candidates) {
        if (candidate.last_step == 0 && candidate.work_ns >= kHeavyShare * report.prediction.work_ns &&
            useless.size() < kMostVerdicts)
            useless.push_back(
                fmt::format("{} ({})", text_of(candidate.name), format_duration(candidate.work_ns)));
        if (!candidate.last_step || !candidate.successors_track || levelling++ >= kMostVerdicts) continue;
        sentences.push_back(fmt::format("beyond {}% faster, {} gains no more: {}{} takes over",
                                        percent_of(*candidate.last_step), text_of(candidate.name),
                                        candidate.successor ? text_of(*candidate.successor) + " in " : "",
                                        report.thread_title(*candidate.successors_track)));
    }
    if (!useless.empty())
        sentences.push_back(
            fmt::format("heavy, but not worth making faster, since the goal does not wait for {}: {}",
                        useless.size() > 1 ? "them" : "it", fmt::join(useless, ", ")));
}

void add_doubts(const CausalReport& report, std::vector<std::string>& sentences) {
    const Prediction& prediction = report.prediction;
    auto has_range = [&](bool by_order) {
        return std::ranges::any_of(report.candidates(), [&](const Candidate& each) {
            return is_range(each, kCurveSteps) && each.depends_on_order == by_order;
        });
    };
    if (has_range(true))
        sentences.emplace_back(
            "some gains are ranges: the trace does not tell whether a command waited for another, or only "
            "for a free slot");
    if (has_range(false)) {
        const bool spins = 2 * prediction.spinning_ns > prediction.unknown_ns;
        sentences.push_back(fmt::format(
            "some gains are ranges: threads {} for {} in all, and the trace does not tell for whom",
            spins ? "spun" : "waited",
            format_duration(spins ? prediction.spinning_ns : prediction.unknown_ns)));
    }
    if (prediction.crowded_share > 0.5)
        sentences.push_back(
            fmt::format("all cores are busy for {:.0f}% of the time, so any work that is saved helps; "
                        "--cores predicts for more",
                        100 * prediction.crowded_share));
    if (!std::isfinite(prediction.cores))
        sentences.emplace_back(
            "the trace does not tell the number of cores, so each thread is given one; --cores sets it");
    if (prediction.replayed_share < 1)
        sentences.push_back(fmt::format("threads wait very often, so {:.2g}% of the run stands for all of it",
                                        100 * prediction.replayed_share));
}

void print_table(Output& output, const CausalReport& report) {
    print_paragraph(output, goal_sentence(report));
    output.write("\n");
    double best = 0.01;
    for (const Candidate& candidate : report.prediction.candidates)
        best = std::max(best, std::ranges::max(candidate.most_gains));
    Table table(output, {{"25%"},
                         {"50%"},
                         {"100%"},
                         {"Curve", TableColumn::kText, 2},
                         {"Stops at", TableColumn::kNumber, 3},
                         {"Work", TableColumn::kNumber, 4},
                         {"Module", TableColumn::kText, 1},
                         {"Name", TableColumn::kName}});
    for (const Candidate& candidate : report.candidates()) {
        std::vector<Cell> cells;
        cells.reserve(kShownSteps.size());
        for (const size_t step : kShownSteps) cells.push_back(gain_cell(candidate, step));
        cells.insert(cells.end(), {{curve_text(candidate, best)},
                                   {candidate.last_step.value_or(0) > 0
                                        ? fmt::format("{}%", percent_of(candidate.last_step.value_or(0)))
                                        : "-"},
                                   {format_duration(candidate.work_ns)},
                                   {std::string(report.trace.module_name(candidate.name)), Style::kFaint},
                                   name_cell(report.trace.names[candidate.name])});
        table.add(std::move(cells));
    }
    table.finish();
    print_path_outline(output, report);
}

void print_json(Output& output, const CausalReport& report) {
    JsonReport json(output);
    for (const Candidate& candidate : report.candidates()) {
        const trace::Name& name = report.trace.names[candidate.name];
        std::vector<Json> curve;
        for (size_t step = 0; step <= kCurveSteps; step++)
            curve.push_back(Json::object({{"speedup_percent", percent_of(step)},
                                          {"gain_percent", percent(candidate.gains[step])},
                                          {"min_gain_percent", percent(candidate.least_gains[step])},
                                          {"max_gain_percent", percent(candidate.most_gains[step])}}));
        json.add({{"name", name.text},
                  {"kind", trace::kind_name(name.kind)},
                  {"module", Json::if_known(report.trace.module_name(name.id))},
                  {"work_ns", std::llround(candidate.work_ns)},
                  {"stops_at_percent", candidate.last_step ? Json(percent_of(*candidate.last_step)) : Json()},
                  {"taken_over_by",
                   candidate.successor ? Json(report.trace.names[*candidate.successor].text) : Json()},
                  {"curve", curve}});
    }
    json.finish(report.trace, report.summary());
}

void print_csv(Output& output, const CausalReport& report) {
    output.write(
        R"("Name","Kind","Module","WorkNs","SpeedupPercent","GainPercent","MinGainPercent","MaxGainPercent")"
        "\n");
    for (const Candidate& candidate : report.candidates()) {
        const trace::Name& name = report.trace.names[candidate.name];
        for (size_t step = 0; step <= kCurveSteps; step++)
            output.print("{},\"{}\",{},{},{},{},{},{}\n", csv_string(name.text), trace::kind_name(name.kind),
                         csv_string(report.trace.module_name(name.id)), std::llround(candidate.work_ns),
                         percent_of(step), percent(candidate.gains[step]),
                         percent(candidate.least_gains[step]), percent(candidate.most_gains[step]));
    }
}

}  // namespace

Json::Members CausalReport::summary() const {
    return {{"goal", goal_kind == Goal::Kind::kEnd    ? "end"
                     : goal_kind == Goal::Kind::kRate ? "progress"
                                                      : "latency"},
            {"goal_ns", std::llround(prediction.value_ns)},
            {"cores", prediction.cores},
            {"unknown_ns", std::llround(prediction.unknown_ns)},
            {"spinning_ns", std::llround(prediction.spinning_ns)},
            {"replayed_percent", 100 * prediction.replayed_share}};
}

void print_gains(Output& output, Format format, const CausalReport& report) {
    std::vector<std::string> remarks;
    if (format == Format::kJson) print_json(output, report);
    if (format == Format::kCsv) print_csv(output, report);
    if (format == Format::kTable) {
        print_table(output, report);
        add_verdicts(report, remarks);
    }
    add_doubts(report, remarks);
    if (const size_t more = report.prediction.candidates.size() - report.candidates().size(); more > 0)
        remarks.push_back(fmt::format("{} left out; --limit 0 shows all, and --only NAME any function",
                                      format_count(more, "more row")));
    print_remarks(output, format, remarks);
}

// Coz's viewer divides an experiment's duration by its progress, so that one form serves every goal.
void print_coz_profile(Output& output, const CausalReport& report) {
    const std::string point =
        report.goal_kind == Goal::Kind::kEnd ? "end of the run" : printable(report.goal_name);
    for (const Candidate& candidate : report.candidates()) {
        for (size_t step = 0; step <= kCurveSteps; step++) {
            output.print("experiment\tselected={} in {}\tspeedup={:.2f}\tduration={}\tselected-samples=1\n",
                         printable(report.trace.names[candidate.name].text),
                         printable(report.trace.module_name(candidate.name)),
                         static_cast<double>(step) / kCurveSteps,
                         std::llround(1000 * report.prediction.value_ns * (1 - candidate.gains[step])));
            output.print("throughput-point\tname={}\tdelta=1000\n", point);
        }
    }
}

}  // namespace luge::cli
