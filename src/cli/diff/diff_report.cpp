#include "cli/diff/diff_report.h"

#include <cmath>

#include "cli/table.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::Comparison;
using analysis::NameChange;
using analysis::OldAndNew;

// Whether the number of calls or their speed has changed, the larger cause first. The other is named if it is
// at least a third as large.
std::vector<std::string_view> causes_of(const NameChange& change) {
    if (!change.is_finding) return {};
    if (!change.has_calls) return {change.work_ns.change() > 0 ? "more time" : "less time"};
    if (change.calls.old_value == 0 && change.self_ns.old_value == 0) return {"new"};
    if (change.calls.new_value == 0 && change.self_ns.new_value == 0) return {"gone"};
    std::pair main{std::abs(change.by_calls_ns()),
                   change.by_calls_ns() > 0 ? "called more often" : "called less often"};
    std::pair other{std::abs(change.by_speed_ns()),
                    change.by_speed_ns() > 0 ? "slower per call" : "faster per call"};
    if (main.first < other.first) std::swap(main, other);
    if (other.first < main.first / 3) return {main.second};
    return {main.second, other.second};
}

std::optional<double> percent_of_whole(const Comparison& comparison, double change_ns) {
    const double whole_ns = comparison.whole_ns.old_value;
    return whole_ns > 0 ? std::optional(100 * change_ns / whole_ns) : std::nullopt;
}

std::optional<int64_t> rounded(std::optional<double> value) {
    return value ? std::optional(std::llround(*value)) : std::nullopt;
}

std::string signed_duration(double nanoseconds) {
    return (nanoseconds < 0 ? "-" : "+") + format_duration(std::abs(nanoseconds));
}

// `+12.5%` of the old runs' work.
std::string share_of_whole(const Comparison& comparison, double change_ns) {
    const std::optional<double> percent = percent_of_whole(comparison, change_ns);
    return percent ? fmt::format("{:+.1f}%", *percent) : signed_duration(change_ns);
}

std::string calls_text(const NameChange& change) {
    if (!change.has_calls) return "-";
    const OldAndNew calls = change.calls;
    const std::string before = format_count(std::llround(calls.old_value));
    return calls.change() == 0 ? before : before + " → " + format_count(std::llround(calls.new_value));
}

std::string per_call_text(const NameChange& change) {
    if (!change.has_calls) return "-";
    auto cost = [&](double work_ns, double calls) {
        return calls > 0 ? format_duration(work_ns / calls) : "-";
    };
    return fmt::format("{} → {}", cost(change.work_ns.old_value, change.calls.old_value),
                       cost(change.work_ns.new_value, change.calls.new_value));
}

std::string headline(const DiffReport& report) {
    const Comparison& comparison = report.comparison;
    const OldAndNew whole = comparison.whole_ns;
    std::string text =
        fmt::format("Work: {} → {}, {}", format_duration(whole.old_value), format_duration(whole.new_value),
                    share_of_whole(comparison, whole.change()));
    if (!comparison.whole_noise_ns) return text + ".";
    return fmt::format("{}, {} the noise of ±{} (medians of {} and {} runs).", text,
                       comparison.whole_has_changed() ? "beyond" : "within",
                       share_of_whole(comparison, *comparison.whole_noise_ns).substr(1), report.old_runs,
                       report.new_runs);
}

void print_table(Output& output, const DiffReport& report) {
    print_paragraph(output, headline(report), Style::kBold);
    if (report.rows.empty()) return;
    output.write("\n");
    Table table(output, {{"Effect"},
                         {"Change"},
                         {"Noise", TableColumn::kNumber, 2},
                         {"Calls", TableColumn::kNumber, 4},
                         {"Work per call", TableColumn::kNumber, 3},
                         {"Because", TableColumn::kText},
                         {"Module", TableColumn::kText, 1},
                         {"Name", TableColumn::kName}});
    for (const NameChange& row : report.rows) {
        const analysis::SharedName& shared = report.comparison.names[row.name];
        const double change_ns = row.work_ns.change();
        const Style style = !row.is_finding ? Style::kFaint
                            : change_ns > 0 ? Style::kAlarming
                                            : Style::kPlain;
        table.add({{share_of_whole(report.comparison, change_ns), style},
                   {signed_duration(change_ns), style},
                   {"±" + format_duration(row.noise_ns)},
                   {calls_text(row)},
                   {per_call_text(row)},
                   {row.is_finding ? fmt::to_string(fmt::join(causes_of(row), ", ")) : "-"},
                   {shared.module, Style::kFaint},
                   name_cell(shared.name)});
        // The name of a library call does not say what part of the program changed.
        if (shared.name.kind != trace::Kind::kLibrary && shared.name.kind != trace::Kind::kSample) continue;
        for (const analysis::CallersShare& caller : row.callers) {
            table.add({{},
                       {signed_duration(caller.change_ns), Style::kFaint},
                       {},
                       {},
                       {},
                       {"called from", Style::kFaint},
                       {report.comparison.names[caller.name].module, Style::kFaint},
                       name_cell(report.comparison.names[caller.name].name)});
        }
    }
    table.finish();
}

void print_csv(Output& output, const DiffReport& report) {
    output.write(R"("Name","Kind","Module","OldCalls","NewCalls","OldSelfNs","NewSelfNs","ChangeNs",)"
                 R"("ByCallsNs","BySpeedNs","NoiseNs","Estimated","Finding","Causes","OldWorkNs","NewWorkNs")"
                 "\n");
    for (const NameChange& row : report.rows) {
        const analysis::SharedName& shared = report.comparison.names[row.name];
        output.print("{},\"{}\",{},", csv_string(shared.name.text), trace::kind_name(shared.name.kind),
                     csv_string(shared.module));
        for (double value :
             {row.calls.old_value, row.calls.new_value, row.self_ns.old_value, row.self_ns.new_value,
              row.work_ns.change(), row.by_calls_ns(), row.by_speed_ns()})
            output.print("{},", std::llround(value));
        output.print("{},{:d},{:d},\"{}\",{},{}\n", std::llround(row.noise_ns), row.is_estimated,
                     row.is_finding, fmt::join(causes_of(row), ", "), std::llround(row.work_ns.old_value),
                     std::llround(row.work_ns.new_value));
    }
}

void print_json(Output& output, const DiffReport& report) {
    const Comparison& comparison = report.comparison;
    JsonReport json(output);
    for (const NameChange& row : report.rows) {
        const analysis::SharedName& shared = comparison.names[row.name];
        std::vector<Json> callers;
        callers.reserve(row.callers.size());
        for (const analysis::CallersShare& caller : row.callers)
            callers.push_back(Json::object({{"name", comparison.names[caller.name].name.text},
                                            {"change_ns", rounded(caller.change_ns)}}));
        json.add({{"name", shared.name.text},
                  {"kind", trace::kind_name(shared.name.kind)},
                  {"module", Json::if_known(shared.module)},
                  {"file", Json::if_known(shared.name.file)},
                  {"line", shared.name.line > 0 ? Json(shared.name.line) : Json()},
                  {"old_calls", rounded(row.calls.old_value)},
                  {"new_calls", rounded(row.calls.new_value)},
                  {"old_self_ns", rounded(row.self_ns.old_value)},
                  {"new_self_ns", rounded(row.self_ns.new_value)},
                  {"old_work_ns", rounded(row.work_ns.old_value)},
                  {"new_work_ns", rounded(row.work_ns.new_value)},
                  {"change_ns", rounded(row.work_ns.change())},
                  {"by_calls_ns", rounded(row.by_calls_ns())},
                  {"by_speed_ns", rounded(row.by_speed_ns())},
                  {"noise_ns", rounded(row.noise_ns)},
                  {"effect_percent", percent_of_whole(comparison, row.work_ns.change())},
                  {"estimated", row.is_estimated},
                  {"lower_bound", shared.name.removed.has_value()},
                  {"finding", row.is_finding},
                  {"causes", causes_of(row)},
                  {"callers", callers}});
    }
    json.finish(report.is_complete,
                {{"old_runs", report.old_runs},
                 {"new_runs", report.new_runs},
                 {"old_ns", rounded(comparison.whole_ns.old_value)},
                 {"new_ns", rounded(comparison.whole_ns.new_value)},
                 {"change_percent", percent_of_whole(comparison, comparison.whole_ns.change())},
                 {"noise_ns", rounded(comparison.whole_noise_ns)},
                 {"old_idle_ns", rounded(comparison.idle_ns.old_value)},
                 {"new_idle_ns", rounded(comparison.idle_ns.new_value)},
                 {"old_waiting_ns", rounded(comparison.waiting_ns.old_value)},
                 {"new_waiting_ns", rounded(comparison.waiting_ns.new_value)},
                 {"gates", report.gates}});
}

}  // namespace

void print_diff(Output& output, Format format, const DiffReport& report) {
    if (format == Format::kTable) print_table(output, report);
    if (format == Format::kCsv) print_csv(output, report);
    if (format == Format::kJson) print_json(output, report);
}

}  // namespace luge::cli
