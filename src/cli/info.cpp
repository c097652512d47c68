// `luge info`: what ran, how did it end, and what is missing from the trace?
#include <fmt/chrono.h>

#include <algorithm>
#include <map>

#include "analysis/overview.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/table.h"
#include "cli/window_report.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::Overview;

constexpr uint64_t kTableRows = 15;

const std::string& host_of(const trace::Trace& trace, const trace::ProcessInfo& process) {
    return trace.files[process.file].recording.host;
}

Json process_json(const trace::Trace& trace, const Overview::Process& entry) {
    const trace::ProcessInfo& process = *entry.process;
    std::vector<Json> threads;
    threads.reserve(entry.threads.size());
    for (const Overview::Thread& thread : entry.threads) {
        threads.push_back(Json::object({{"tid", thread.track->tid},
                                        {"name", Json::if_known(thread.track->name)},
                                        {"calls", thread.timed_calls + thread.counted_calls},
                                        {"timed_calls", thread.timed_calls},
                                        {"whole_from_ns", thread.track->whole_from},
                                        {"merged", thread.track->merged}}));
    }
    std::vector<Json> queues;
    queues.reserve(entry.queue_calls.size());
    for (const auto& [name, calls] : entry.queue_calls)
        queues.push_back(Json::object({{"name", name}, {"calls", calls}}));
    return Json::object({{"host", Json::if_known(host_of(trace, process))},
                         {"pid", process.pid},
                         {"parent_pid", process.parent_pid},
                         {"rank", process.rank},
                         {"ranks", process.ranks},
                         {"command", process.command},
                         {"end", end_json(process.end)},
                         {"ending_tid", process.end.tid},
                         {"start_ns", process.start},
                         {"end_ns", process.end.time},
                         {"calls", entry.calls},
                         {"merged", process.merged},
                         {"threads", threads},
                         {"queues", queues}});
}

Json module_json(const trace::Module& module) {
    std::vector<Json> skipped;
    skipped.reserve(module.skipped.size());
    for (const trace::SkipCount& skip : module.skipped)
        skipped.push_back(Json::object({{"reason", skip.reason}, {"functions", skip.functions}}));
    return Json::object({{"name", module.name},
                         {"path", module.path},
                         {"build_id", Json::if_known(module.build_id)},
                         {"not_traced", Json::if_known(module.not_traced)},
                         {"functions", module.functions},
                         {"probed", module.probed},
                         {"filtered_out", module.filtered_out},
                         {"skipped", skipped}});
}

void print_json(Output& output, const trace::Trace& trace, const Overview& overview) {
    const trace::Recording& recording = trace.files[0].recording;
    std::string head = Json::object({{"schema_version", JsonReport::kSchemaVersion},
                                     {"complete", trace.complete()},
                                     {"partial", is_partial(trace)},
                                     {"lost_events", trace.lost_events()},
                                     {"defects", trace.defects()},
                                     {"window", window_json(trace)},
                                     {"profile_only", trace.is_profile_only()},
                                     {"duration_ns", trace.end},
                                     {"bytes", overview.bytes},
                                     {"calls", overview.timed_calls + overview.counted_calls},
                                     {"timed_calls", overview.timed_calls},
                                     {"sampler", Json::if_known(trace.files[0].recording.sampler)},
                                     {"luge_version", Json::if_known(recording.luge_version)},
                                     {"clock", Json::if_known(recording.clock)},
                                     {"clock_step_ns", recording.clock_step_ns},
                                     {"timed_call_cost_ns", recording.timed_call_cost_ns},
                                     {"counted_call_cost_ns", recording.counted_call_cost_ns}})
                           .text();
    head.pop_back();  // the lists follow, with a line for each element
    output.write(head);
    auto print_list = [&](std::string_view name, const auto& elements, auto to_json) {
        output.print(",\n\"{}\": [", name);
        std::string_view separator;
        for (const auto& element : elements)
            output.print("{}\n  {}", std::exchange(separator, ","), to_json(element).text());
        output.write("]");
    };
    print_list("processes", overview.processes,
               [&](const Overview::Process& entry) { return process_json(trace, entry); });
    print_list("modules", trace.modules, module_json);
    print_list("removed", removed_names(trace), [&](const trace::Name* name) {
        return Json::object(
            {{"name", name->text}, {"module", trace.module_name(name->id)}, {"time_ns", name->removed}});
    });
    print_list("gaps", trace.gaps, [&](const trace::Gap& gap) {
        return Json::object({{"what", gap.what},
                             {"pid", gap.process ? Json(trace.processes[*gap.process].pid) : Json()},
                             {"time_ns", gap.time},
                             {"lost_events", gap.lost_events}});
    });
    output.write("}\n");
}

void print_csv(Output& output, const trace::Trace& trace, const Overview& overview) {
    output.write(
        R"("Host","Pid","ParentPid","Command","How","Code","Signal","StartNs","EndNs","Threads","Calls")"
        "\n");
    auto field = [](const auto& number) { return number ? std::to_string(*number) : ""; };
    for (const Overview::Process& entry : overview.processes) {
        const trace::ProcessInfo& process = *entry.process;
        const trace::ProcessEnd& end = process.end;
        output.print("{},{},{},{},\"{}\",{},\"{}\",{},{},{},{}\n", csv_string(host_of(trace, process)),
                     process.pid, process.parent_pid, csv_string(shell_words(process.command)),
                     trace::how_name(end.how), field(end.code),
                     end.signal ? trace::signal_name(*end.signal) : "", process.start, field(end.time),
                     entry.threads.size(), entry.calls);
    }
}

void print_summary(Output& output, const trace::Trace& trace, const Overview& overview) {
    auto line = [&](std::string_view label, const std::string& text, Style style = Style::kPlain) {
        print_paragraph(output, fmt::format("{:<10}{}", label, text), style, 10);
    };
    const trace::Recording& recording = trace.files[0].recording;
    const std::vector<std::string> defects = trace.defects();
    const std::string state =
        defects.empty() ? "complete" : fmt::format("not complete: {}", fmt::join(defects, "; "));
    line("Trace", fmt::format("{}, {}, {}", trace.path.string(), format_size(overview.bytes), state),
         defects.empty() ? Style::kPlain : Style::kAlarming);
    if (!overview.processes.empty()) {
        const trace::ProcessInfo& first = *overview.processes[0].process;
        line("Command", shell_words(first.command));
        line("End", fmt::format("{} {}", first.title(), trace::describe_end(first.end)),
             first.end.signal ? Style::kAlarming : Style::kPlain);
    }
    const auto started = static_cast<std::time_t>(recording.realtime_start / 1'000'000'000);
    // An import may know neither when nor where.
    line("Recorded", fmt::format("{}{}for {}, by Luge {}",
                                 started != 0 ? fmt::format("{:%F %T %Z} ", fmt::localtime(started)) : "",
                                 recording.host.empty() ? "" : fmt::format("on {}, ", recording.host),
                                 format_duration(trace.end), recording.luge_version));
    if (trace.is_profile_only()) line("Holds", "a profile only: sums for each call path, and no timeline");
    for (const auto& [label, text] : describe_window(trace)) line(label, text);
    line("Calls",
         overview.counted_calls == 0
             ? format_count(overview.timed_calls) + ", all timed"
             : fmt::format("{}: {} timed, {} only counted",
                           format_count(overview.timed_calls + overview.counted_calls),
                           format_count(overview.timed_calls), format_count(overview.counted_calls)));
    if (recording.clock.empty()) return;
    if (!recording.sampler.empty())
        line("Samples", recording.sampler == "ptrace" ? "by brief stops with ptrace" : "by perf_event_open");
    line("Clock", fmt::format("{}, in steps of {} ns; a timed call costs about {:.0f} ns", recording.clock,
                              recording.clock_step_ns, recording.timed_call_cost_ns));
}

// Prints the first rows of a table, after an empty line.
void print_section(Output& output, std::vector<TableColumn> columns, std::vector<std::vector<Cell>> rows,
                   uint64_t limit) {
    if (rows.empty()) return;
    output.write("\n");
    Table table(output, std::move(columns));
    for (size_t row = 0; row < std::min<uint64_t>(rows.size(), limit); row++) table.add(std::move(rows[row]));
    table.finish();
    if (rows.size() > limit)
        print_paragraph(output,
                        format_count(rows.size() - limit, "more row") + " left out; --limit 0 shows all.",
                        Style::kFaint);
}

std::string merged_words(uint64_t merged) {
    return merged == 0 ? "" : fmt::format(" (and {} more like it)", format_count(merged));
}

void print_processes(Output& output, const Overview& overview, bool is_overwritten, uint64_t limit) {
    std::vector<std::vector<Cell>> processes;
    std::vector<std::vector<Cell>> threads;
    std::vector<std::vector<Cell>> queues;
    for (const Overview::Process& entry : overview.processes) {
        const trace::ProcessInfo& process = *entry.process;
        const trace::ProcessEnd& end = process.end;
        std::string how(trace::how_name(end.how));
        if (end.signal || end.code)
            how += " " + (end.signal ? trace::signal_name(*end.signal) : std::to_string(*end.code));
        processes.push_back({{std::to_string(process.pid)},
                             {format_duration(process.start)},
                             {end.time ? format_duration(*end.time - process.start) : "-"},
                             {format_count(entry.calls)},
                             {how, end.signal ? Style::kAlarming : Style::kPlain},
                             {(process.rank ? fmt::format("rank {}: ", *process.rank) : "") +
                              shell_words(process.command) + merged_words(process.merged)}});
        for (const Overview::Thread& thread : entry.threads) {
            threads.push_back({{std::to_string(thread.track->tid)},
                               {std::to_string(process.pid)},
                               {format_count(thread.timed_calls + thread.counted_calls)},
                               {thread.track->name + merged_words(thread.track->merged)}});
            if (is_overwritten)
                threads.back().insert(threads.back().end() - 1, Cell{describe_whole_from(*thread.track)});
        }
        for (const auto& [name, calls] : entry.queue_calls)
            queues.push_back({{std::to_string(process.pid)}, {format_count(calls)}, {name}});
    }
    const bool has_more_threads = threads.size() > processes.size();
    print_section(output,
                  {{"Process"},
                   {"Start", TableColumn::kNumber, 1},
                   {"Ran for"},
                   {"Calls"},
                   {"End", TableColumn::kText},
                   {"Command", TableColumn::kText}},
                  std::move(processes), limit);
    std::vector<TableColumn> columns = {{"Thread"}, {"Process"}, {"Calls"}, {"Name", TableColumn::kText}};
    if (is_overwritten) columns.insert(columns.end() - 1, TableColumn{"Whole from"});
    if (has_more_threads) print_section(output, std::move(columns), std::move(threads), limit);
    if (!queues.empty())
        print_section(output, {{"Process"}, {"Calls"}, {"Queue", TableColumn::kText}}, std::move(queues),
                      limit);
}

void print_coverage(Output& output, const trace::Trace& trace, uint64_t limit) {
    std::vector<std::vector<Cell>> modules;
    std::map<std::string, uint64_t> skipped;
    std::map<std::string, std::vector<std::string_view>> untraced;
    for (const trace::Module& module : trace.modules) {
        if (!module.not_traced.empty()) {
            untraced[module.not_traced].push_back(module.name);
            continue;
        }
        uint64_t skipped_here = 0;
        for (const trace::SkipCount& skip : module.skipped) {
            skipped_here += skip.functions;
            skipped[skip.reason] += skip.functions;
        }
        modules.push_back({{format_count(module.functions)},
                           {format_count(module.probed)},
                           {format_count(module.filtered_out)},
                           {format_count(skipped_here)},
                           {module.name}});
    }
    print_section(output,
                  {{"Functions"}, {"Probed"}, {"Filtered"}, {"Skipped"}, {"Module", TableColumn::kText}},
                  std::move(modules), limit);

    std::vector<std::vector<Cell>> removed;
    for (const trace::Name* name : removed_names(trace)) {
        removed.push_back({{format_duration(name->removed.value_or(0))},
                           {std::string(trace.module_name(name->id)), Style::kFaint},
                           name_cell(*name)});
    }
    print_section(output, {{"Removed at"}, {"Module", TableColumn::kText, 1}, {"Name", TableColumn::kName}},
                  std::move(removed), limit);

    if (!skipped.empty() || !untraced.empty() || !trace.gaps.empty()) output.write("\n");
    auto item = [&](const std::string& text, Style style = Style::kPlain) {
        print_paragraph(output, text, style, 2);
    };
    for (const auto& [reason, functions] : skipped)
        item(fmt::format("Skipped {}: {}", format_count(functions, "function"), reason));
    for (const auto& [reason, names] : untraced)
        item(fmt::format("Not traced: {} ({})", fmt::join(names, ", "), reason));
    for (size_t index = 0; index < std::min<uint64_t>(trace.gaps.size(), limit); index++) {
        const trace::Gap& gap = trace.gaps[index];
        if (gap.is_chosen) continue;  // every command says these
        item(
            fmt::format(
                "Missing at {}{}: {}{}", format_duration(gap.time),
                gap.process ? fmt::format(" in process {}", trace.processes[*gap.process].pid) : "", gap.what,
                gap.lost_events > 0 ? fmt::format(" ({} lost)", format_count(gap.lost_events, "event")) : ""),
            Style::kNotable);
    }
    if (trace.gaps.size() > limit)
        item(format_count(trace.gaps.size() - limit, "more gap") + " left out; --limit 0 shows all.",
             Style::kFaint);
}

int run(const Arguments& arguments) {
    const Format format = parse_format(arguments);
    const uint64_t limit = parse_row_limit(arguments, kTableRows);
    const trace::Trace trace = open_trace(arguments);
    const analysis::Selection selection(trace, parse_filter(arguments));
    const Overview overview = analysis::survey(selection);

    Output output(output_path(arguments, trace));
    if (format == Format::kJson) print_json(output, trace, overview);
    if (format == Format::kCsv) print_csv(output, trace, overview);
    if (format == Format::kTable) {
        print_summary(output, trace, overview);
        print_processes(output, overview, trace.is_overwritten(), limit);
        print_coverage(output, trace, limit);
    }
    output.flush();
    warn_briefly_about(selection);
    return 0;
}

}  // namespace

Command info_command() {
    return {.name = "info",
            .summary = "Show what ran, how it ended, and what the trace lacks",
            .operands = {trace_operand()},
            .options = joined({report_options(kTableRows), track_options()}),
            .examples = {"luge info", "luge info build.trace --process cc1plus --format json"},
            .run = run};
}

}  // namespace luge::cli
