// `luge last` for programs: as JSON, and as one CSV table whose first column says what a row is.
#include "cli/last/last_report.h"
#include "cli/reading.h"
#include "trace/arguments.h"

namespace luge::cli {
namespace {

using analysis::RecentCall;
using analysis::ThreadEnd;

Json name_json(const trace::Trace& trace, std::optional<trace::NameId> name) {
    return name ? Json(trace.names[*name].text) : Json();
}

Json::Members call_json(const trace::Trace& trace, const RecentCall& call) {
    const trace::TrackInfo& track = trace.tracks[call.track];
    return {{"start_ns", call.start},
            {"duration_ns", call.duration},
            {"pid", trace.processes[track.process].pid},
            {"tid", track.thread_id()},
            {"name", name_json(trace, call.name)},
            {"kind", trace::kind_name(trace.names[call.name].kind)},
            {"module", Json::if_known(trace.module_name(call.name))},
            {"caller", name_json(trace, call.caller)},
            {"ending", trace::outcome_name(call.outcome)},
            {"calls", call.calls},
            {"first_start_ns", call.first_start}};
}

Json process_json(const analysis::ProcessEnding& ending) {
    const trace::ProcessInfo& process = *ending.process;
    return Json::object({{"pid", process.pid},
                         {"command", process.command},
                         {"end", end_json(process.end)},
                         {"ending_tid", ending.tid},
                         {"end_ns", ending.time},
                         {"live", ending.is_live}});
}

Json thread_json(const trace::Trace& trace, const ThreadEnd& thread, const analysis::CountedCode::Way& way) {
    std::vector<Json> stack;
    stack.reserve(thread.open.size());
    for (const analysis::OpenCall& call : thread.open) {
        const trace::Name& name = trace.names[call.name];
        stack.push_back(
            Json::object({{"name", name_json(trace, call.name)},
                          {"module", Json::if_known(trace.module_name(call.name))},
                          {"file", Json::if_known(name.file)},
                          {"line", name.line > 0 ? Json(name.line) : Json()},
                          {"fiber", call.stack != 0 ? Json(call.stack) : Json()},
                          {"depth", call.depth},
                          {"start_ns", call.start},
                          {"open_ns", call.open_for},
                          {"args", trace::arguments_json(trace::read_arguments(call.arguments))}}));
    }
    Json counted;
    if (thread.last_counted) {
        std::vector<Json> callers;
        callers.reserve(way.callers.size());
        for (trace::NameId caller : way.callers) callers.push_back(name_json(trace, caller));
        counted = Json::object({{"name", name_json(trace, thread.last_counted->name)},
                                {"after_timed_calls", thread.last_counted->is_latest},
                                {"callers", callers},
                                {"other_callers_known", way.is_one_of_several}});
    }
    return Json::object({{"pid", trace.processes[thread.track->process].pid},
                         {"tid", thread.track->thread_id()},
                         {"name", Json::if_known(thread.track->name)},
                         {"end_ns", thread.time},
                         {"stack", stack},
                         {"last_counted", counted}});
}

struct CsvRow {
    std::string_view what;
    int pid = 0;
    std::optional<int> tid;
    std::string name;
    std::optional<trace::Nanos> start;
    std::optional<trace::Nanos> duration;
    std::optional<uint32_t> fiber;
    std::optional<uint32_t> depth;
    std::optional<uint64_t> calls;
    std::optional<uint64_t> earlier_calls;
    std::string caller;
    std::string ending;
};

void print_row(Output& output, const CsvRow& row) {
    auto field = [](const auto& number) { return number ? std::to_string(*number) : ""; };
    output.print("\"{}\",{},{},{},{},{},{},{},{},{},{},{}\n", row.what, row.pid, field(row.tid),
                 csv_string(row.name), field(row.start), field(row.duration), field(row.fiber),
                 field(row.depth), field(row.calls), field(row.earlier_calls), csv_string(row.caller),
                 csv_string(row.ending));
}

CsvRow call_row(const trace::Trace& trace, std::string_view what, const RecentCall& call) {
    const trace::TrackInfo& track = trace.tracks[call.track];
    return {.what = what,
            .pid = trace.processes[track.process].pid,
            .tid = track.tid,
            .name = trace.names[call.name].text,
            .start = call.start,
            .duration = call.duration,
            .calls = call.calls,
            .caller = call.caller ? trace.names[*call.caller].text : "",
            .ending = std::string(trace::outcome_name(call.outcome))};
}

void print_thread_rows(Output& output, const trace::Trace& trace, const ThreadEnd& thread,
                       const analysis::CountedCode::Way& way) {
    auto row = [&](std::string_view what, trace::NameId name) {
        return CsvRow{what, trace.processes[thread.track->process].pid, thread.track->tid,
                      trace.names[name].text};
    };
    for (const analysis::OpenCall& call : thread.open) {
        CsvRow open = row("open", call.name);
        open.start = call.start;
        open.duration = call.open_for;
        open.fiber = call.stack != 0 ? std::optional(call.stack) : std::nullopt;
        open.depth = call.depth;
        print_row(output, open);
    }
    if (!thread.last_counted || !thread.last_counted->is_latest) return;
    for (trace::NameId caller : way.callers) print_row(output, row("counted_caller", caller));
    print_row(output, row("last_counted", thread.last_counted->name));
}

}  // namespace

void print_last_json(Output& output, const LastReport& report, const Json& heap) {
    std::vector<Json> processes;
    std::vector<Json> threads;
    std::vector<Json> unusual;
    processes.reserve(report.moments.processes.size());
    threads.reserve(report.ways.size());
    for (const analysis::ProcessEnding& ending : report.moments.processes)
        processes.push_back(process_json(ending));
    for (size_t index = 0; index < report.ways.size(); index++)
        threads.push_back(thread_json(report.trace, report.moments.threads[index], report.ways[index]));
    for (const analysis::UnusualCall& call : report.unusual.calls) {
        Json::Members members = call_json(report.trace, call.latest);
        members.emplace_back("earlier_calls", call.earlier_calls);
        members.emplace_back("searched_from_ns", report.unusual.searched_from.value_or(0));
        unusual.push_back(Json::object(members));
    }
    std::vector<Json> waits;
    waits.reserve(report.waits.waits.size());
    for (const analysis::OpenWait& wait : report.waits.waits) {
        waits.push_back(Json::object({{"pid", report.trace.processes[wait.thread->process].pid},
                                      {"tid", wait.thread->tid},
                                      {"object", Json::if_known(wait.object)},
                                      {"holder", wait.awaited_id}}));
    }
    std::vector<std::vector<int>> deadlocks;
    for (const std::vector<size_t>& cycle : report.waits.deadlocks) {
        std::vector<int>& threads_in_cycle = deadlocks.emplace_back();
        for (size_t index : cycle) threads_in_cycle.push_back(report.waits.waits[index].thread->tid);
    }
    JsonReport json(output);
    for (const RecentCall& call : report.recent) json.add(call_json(report.trace, call));
    json.finish(report.trace, {{"processes", processes},
                               {"threads", threads},
                               {"unusual", unusual},
                               {"waits", waits},
                               {"deadlocks", deadlocks},
                               {"heap", heap}});
}

void print_last_csv(Output& output, const LastReport& report) {
    output.write(R"("What","Pid","Tid","Name","StartNs","DurationNs","Fiber","Depth","Calls","EarlierCalls",)"
                 R"("Caller","Ending")"
                 "\n");
    for (const analysis::ProcessEnding& ending : report.moments.processes) {
        const trace::ProcessInfo& process = *ending.process;
        print_row(output, {.what = "process",
                           .pid = process.pid,
                           .tid = ending.tid,
                           .name = process.program(),
                           .start = process.start,
                           .duration = ending.time - process.start,
                           .ending = trace::describe_end(process.end)});
    }
    for (size_t index = 0; index < report.ways.size(); index++)
        print_thread_rows(output, report.trace, report.moments.threads[index], report.ways[index]);
    std::set<size_t> deadlocked;
    for (const std::vector<size_t>& cycle : report.waits.deadlocks)
        deadlocked.insert(cycle.begin(), cycle.end());
    for (size_t index = 0; index < report.waits.waits.size(); index++) {
        const analysis::OpenWait& wait = report.waits.waits[index];
        print_row(output,
                  {deadlocked.contains(index) ? "deadlock" : "wait",
                   report.trace.processes[wait.thread->process].pid, wait.thread->tid, wait_text(wait)});
    }
    for (const RecentCall& call : report.recent) print_row(output, call_row(report.trace, "recent", call));
    for (const analysis::UnusualCall& call : report.unusual.calls) {
        CsvRow row = call_row(report.trace, "unusual", call.latest);
        row.earlier_calls = call.earlier_calls;
        print_row(output, row);
    }
}

}  // namespace luge::cli
