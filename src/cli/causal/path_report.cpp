// The critical path of `luge causal`, in each format.
#include <cmath>

#include "cli/causal/causal_report.h"
#include "cli/table.h"
#include "support/text.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::causal::NamedLeg;

constexpr size_t kOutlineRows = 12;
// Shorter legs are left out of the outline.
constexpr double kLeastShare = 0.01;
constexpr size_t kCommandWidth = 60;

std::string via_text(const NamedLeg& leg) {
    const std::string via = leg.via ? std::string(via_name(*leg.via)) : "-";
    return leg.object.empty() ? via : via + ' ' + leg.object;
}

Cell ran_cell(const trace::Trace& trace, const NamedLeg& leg) {
    if (leg.name) return name_cell(trace.names[*leg.name]);
    if (leg.unknown_ns > std::max(leg.work_ns, leg.idle_ns))
        return {"(waited, for whom is unknown)", Style::kFaint};
    return {leg.idle_ns > leg.work_ns ? "(slept, or waited for a disk)" : "-", Style::kFaint};
}

double length_of(std::span<const NamedLeg> path) {
    double time_ns = 0;
    for (const NamedLeg& leg : path) time_ns += leg.time_ns;
    return time_ns;
}

// `first` has each row's start, or its number of legs.
void print_legs(Output& output, const CausalReport& report, std::span<const NamedLeg> legs,
                std::string heading, std::span<const std::string> first) {
    const auto whole_ns = static_cast<uint64_t>(std::max(length_of(report.prediction.path), 1.0));
    Table table(output, {{std::move(heading), TableColumn::kNumber, 1},
                         {"Time"},
                         {"Share", TableColumn::kNumber, 2},
                         {"Through", TableColumn::kText},
                         {"Where", TableColumn::kText},
                         {"Ran", TableColumn::kName}});
    for (size_t index = 0; index < legs.size(); index++) {
        const NamedLeg& leg = legs[index];
        table.add({{first[index]},
                   {format_duration(leg.time_ns)},
                   {format_percent(static_cast<uint64_t>(leg.time_ns), whole_ns)},
                   {via_text(leg)},
                   {report.thread_title(leg.track)},
                   ran_cell(report.trace, leg)});
    }
    table.finish();
}

void print_in_order(Output& output, const CausalReport& report, std::span<const NamedLeg> legs) {
    std::vector<std::string> starts;
    for (const NamedLeg& leg : legs) starts.push_back(exact_seconds(leg.start));
    print_legs(output, report, legs, "Start", starts);
}

void print_summed(Output& output, const CausalReport& report) {
    std::map<std::tuple<trace::TrackId, std::string, std::optional<trace::NameId>>,
             std::pair<NamedLeg, uint64_t>>
        sums;
    for (const NamedLeg& leg : report.prediction.path) {
        auto& [sum, count] = sums.try_emplace({leg.track, via_text(leg), leg.name}, leg, 0).first->second;
        if (count++ > 0) sum.time_ns += leg.time_ns;
    }
    std::multimap<double, const std::pair<NamedLeg, uint64_t>*, std::greater<>> by_time;
    for (const auto& [key, sum] : sums) by_time.emplace(sum.first.time_ns, &sum);
    const double least_ns = kLeastShare * length_of(report.prediction.path);
    const double share = report.prediction.replayed_share;
    std::vector<NamedLeg> legs;
    std::vector<std::string> counts;
    for (const auto& [time_ns, sum] : by_time) {
        if (legs.size() == kOutlineRows || (time_ns < least_ns && !legs.empty())) break;
        legs.push_back(sum->first);
        counts.push_back(share < 1 ? "-" : format_count(sum->second));
    }
    print_legs(output, report, legs, "Legs", counts);
}

}  // namespace

std::string CausalReport::thread_title(trace::TrackId id) const {
    const trace::TrackInfo& track = trace.tracks[id];
    const trace::ProcessInfo& process = trace.processes[track.process];
    if (!track.thread_id()) return track.name;
    const bool is_named = !track.name.empty() && !process.program().starts_with(track.name);
    std::string thread = is_named ? fmt::format("thread {} \"{}\"", track.tid, track.name)
                                  : fmt::format("thread {}", track.tid);
    if (trace.processes.size() == 1) return thread;
    std::vector<std::string> words = process.command;
    if (!words.empty()) words.front() = process.program();
    const std::string title = process.rank ? fmt::format("rank {}", *process.rank)
                                           : elide(printable(shell_words(words)), kCommandWidth);
    return track.tid == process.pid ? title : fmt::format("{} of {}", thread, title);
}

void print_path_outline(Output& output, const CausalReport& report) {
    const std::vector<NamedLeg>& path = report.prediction.path;
    if (path.empty()) return;
    const double whole_ns = length_of(path);
    std::vector<NamedLeg> long_legs;
    std::ranges::copy_if(path, std::back_inserter(long_legs),
                         [&](const NamedLeg& leg) { return leg.time_ns >= kLeastShare * whole_ns; });
    const bool fits = long_legs.size() <= kOutlineRows && length_of(long_legs) > 0.8 * whole_ns;
    const bool is_of_call = report.goal_kind == analysis::causal::Goal::Kind::kLatency;
    output.write("\n");
    print_paragraph(output,
                    fmt::format("The critical path{}{}:", is_of_call ? " of the slowest call" : "",
                                long_legs.size() == path.size() && fits
                                    ? ""
                                    : fmt::format(", {} (--path lists its {})", fits ? "in short" : "summed",
                                                  format_count(path.size(), "leg"))));
    output.write("\n");
    fits ? print_in_order(output, report, long_legs) : print_summed(output, report);
}

void print_critical_path(Output& output, Format format, const CausalReport& report) {
    const trace::Trace& trace = report.trace;
    const std::span<const NamedLeg> legs =
        std::span(report.prediction.path)
            .first(std::min<uint64_t>(report.limit, report.prediction.path.size()));
    if (format == Format::kTable) return print_in_order(output, report, legs);
    std::optional<JsonReport> json;
    if (format == Format::kJson)
        json.emplace(output);
    else
        output.write(R"("StartNs","TimeNs","Through","Object","Pid","Thread","Command","Name")"
                     "\n");
    for (const NamedLeg& leg : legs) {
        const trace::TrackInfo& track = trace.tracks[leg.track];
        const trace::ProcessInfo& process = trace.processes[track.process];
        const std::string_view via = leg.via ? via_name(*leg.via) : "";
        const std::string name = leg.name ? trace.names[*leg.name].text : "";
        if (json)
            json->add({{"start_ns", leg.start},
                       {"time_ns", std::llround(leg.time_ns)},
                       {"through", Json::if_known(via)},
                       {"object", Json::if_known(leg.object)},
                       {"pid", process.pid},
                       {"rank", process.rank},
                       {"tid", track.thread_id()},
                       {"thread", Json::if_known(track.name)},
                       {"command", process.command},
                       {"name", Json::if_known(name)}});
        else
            output.print("{},{},\"{}\",{},{},{},{},{}\n", leg.start, std::llround(leg.time_ns), via,
                         csv_string(leg.object), process.pid, csv_string(track.label()),
                         csv_string(shell_words(process.command)), csv_string(name));
    }
    if (json) json->finish(trace, report.summary());
}

}  // namespace luge::cli
