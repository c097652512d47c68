// `luge threads`: which OpenMP thread do the others wait for?
#include <algorithm>

#include "analysis/imbalance.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/table.h"
#include "support/error.h"
#include "support/text.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::TeamMember;

constexpr uint64_t kTableRows = 64;
constexpr size_t kVerdicts = 3;

std::optional<int> tid_of(const trace::Trace& trace, const TeamMember& member) {
    return member.track ? trace.tracks[*member.track].thread_id() : std::nullopt;
}

std::string known(std::optional<int> number) { return number ? std::to_string(*number) : ""; }

void print_json(Output& output, const trace::Trace& trace, std::span<const TeamMember> members) {
    JsonReport report(output);
    for (const TeamMember& member : members) {
        report.add({{"region", trace.names[member.region].text},
                    {"pid", trace.processes[member.process].pid},
                    {"rank", trace.processes[member.process].rank},
                    {"thread_num", member.thread_num},
                    {"tid", tid_of(trace, member)},
                    {"runs", member.runs},
                    {"startup_ns", member.times.startup},
                    {"work_ns", member.times.work},
                    {"barrier_wait_ns", member.times.barrier_wait},
                    {"task_wait_ns", member.times.task_wait},
                    {"lock_wait_ns", member.times.lock_wait},
                    {"last_arrivals", member.last_arrivals},
                    {"late_iterations", member.late_turns},
                    {"caused_wait_ns", member.caused_wait},
                    {"awaited", member.is_awaited}});
    }
    report.finish(trace);
}

void print_csv(Output& output, const trace::Trace& trace, std::span<const TeamMember> members) {
    output.write(R"("Region","Pid","Rank","ThreadNum","Tid","Runs","StartupNs","WorkNs","BarrierWaitNs",)"
                 R"("TaskWaitNs","LockWaitNs","LastArrivals","CausedWaitNs","Awaited")"
                 "\n");
    for (const TeamMember& member : members) {
        const trace::ProcessInfo& process = trace.processes[member.process];
        const analysis::TeamTimes& times = member.times;
        output.write(fmt::format(
            "{},{},{},{},{},{},{},{},{},{},{},{},{},{:d}\n", csv_string(trace.names[member.region].text),
            process.pid, known(process.rank), member.thread_num, known(tid_of(trace, member)), member.runs,
            times.startup, times.work, times.barrier_wait, times.task_wait, times.lock_wait,
            member.last_arrivals, member.caused_wait, member.is_awaited));
    }
}

std::string region_title(const trace::Trace& trace, const TeamMember& member) {
    const trace::ProcessInfo& process = trace.processes[member.process];
    const std::string& region = trace.names[member.region].text;
    if (process.rank) return fmt::format("{} (rank {})", region, *process.rank);
    return trace.processes.size() > 1 ? fmt::format("{} (pid {})", region, process.pid) : region;
}

void print_table(Output& output, const trace::Trace& trace, std::span<const TeamMember> members) {
    Table table(output, {{"Thread"},
                         {"Tid", TableColumn::kNumber, 1},
                         {"Runs", TableColumn::kNumber, 3},
                         {"Startup", TableColumn::kNumber, 2},
                         {"Work"},
                         {"Wait"},
                         {"Wait %"},
                         {"Caused"},
                         {"Region", TableColumn::kText}});
    for (const TeamMember& member : members) {
        const analysis::TeamTimes& times = member.times;
        table.add({{std::to_string(member.thread_num)},
                   {member.track ? known(tid_of(trace, member)) : "-", Style::kFaint},
                   {format_count(member.runs)},
                   {format_duration(times.startup)},
                   {format_duration(times.work)},
                   {format_duration(times.wait())},
                   {format_percent(times.wait(), times.all())},
                   {format_duration(member.caused_wait), member.is_awaited ? Style::kNotable : Style::kPlain},
                   {region_title(trace, member)}});
    }
    table.finish();
}

// A sentence for each of the threads that caused the most waiting.
std::vector<std::string> verdicts(const trace::Trace& trace, std::vector<TeamMember> members) {
    std::erase_if(members, [](const TeamMember& member) { return !member.is_awaited; });
    std::ranges::stable_sort(members, std::greater(), &TeamMember::caused_wait);
    members.resize(std::min(members.size(), kVerdicts));
    std::vector<std::string> sentences;
    sentences.reserve(members.size());
    for (const TeamMember& member : members) {
        sentences.push_back(fmt::format(
            "In {}, the others wait most for thread {}: {} in all, at {}{}", region_title(trace, member),
            member.thread_num, format_duration(member.caused_wait),
            format_count(member.last_arrivals, "barrier"),
            member.late_turns > 0 ? " and " + format_count(member.late_turns, "ordered iteration") : ""));
    }
    return sentences;
}

int run(const Arguments& arguments) {
    const Format format = parse_format(arguments);
    const uint64_t limit = parse_row_limit(arguments, kTableRows);
    analysis::Filter filter = parse_filter(arguments);
    const trace::Trace trace = open_trace(arguments);
    require_timeline(trace, "`luge threads`");
    if (std::ranges::count(trace.names, trace::Kind::kOpenmp, &trace::Name::kind) == 0) {
        throw Error(
            "this trace has no OpenMP regions: the program ran none, --kinds left out openmp, or another "
            "OMPT "
            "tool was in use");
    }
    const analysis::Selection selection(trace, std::move(filter));
    std::vector<TeamMember> members = analysis::find_imbalance(selection);
    if (members.empty()) {
        throw Error(
            "no parallel region passes the filters; `luge stats --only 'omp parallel*'` lists those of the "
            "trace");
    }

    std::vector<std::string> remarks;
    if (format == Format::kTable) remarks = verdicts(trace, members);
    if (members.size() > limit) {
        remarks.push_back(fmt::format("{} left out; --limit 0 shows all",
                                      format_count(members.size() - limit, "more row")));
        members.resize(limit);
    }
    Output output(output_path(arguments, trace));
    if (format == Format::kJson) print_json(output, trace, members);
    if (format == Format::kCsv) print_csv(output, trace, members);
    if (format == Format::kTable) print_table(output, trace, members);
    print_remarks(output, format, remarks);
    warn_about(selection);
    return 0;
}

}  // namespace

Command threads_command() {
    return {.name = "threads",
            .summary = "Show which OpenMP thread the others wait for",
            .operands = {trace_operand()},
            .options = joined({report_options(kTableRows), filter_options()}),
            .examples = {"luge threads", "luge threads --under solve --format json"},
            .run = run};
}

}  // namespace luge::cli
