// `luge last`: what was each thread doing at the end?
#include <algorithm>

#include "cli/commands.h"
#include "cli/heap/heap_report.h"
#include "cli/last/last_report.h"
#include "cli/reading.h"
#include "cli/record/record_request.h"
#include "support/error.h"
#include "support/units.h"

namespace luge::cli {
namespace {

constexpr uint64_t kTableRows = 16;

// A trace of a moment of running processes, which lasts as long as this object.
class BriefRecording {
public:
    explicit BriefRecording(const Arguments& arguments) {
        if (arguments.has("TRACE"))
            throw UsageError("--pid looks at a running process, so leave out the trace");
        std::string path = std::filesystem::temp_directory_path() / "luge-last-XXXXXX";
        if (mkdtemp(path.data()) == nullptr) throw Error("cannot make {}: {}", path, errno_text());
        folder_ = path;
    }
    BriefRecording(const BriefRecording&) = delete;
    BriefRecording& operator=(const BriefRecording&) = delete;
    ~BriefRecording() {
        std::error_code ignored;
        std::filesystem::remove_all(folder_, ignored);
    }

    std::filesystem::path record(const Arguments& arguments) const {
        const std::filesystem::path trace = folder_ / kDefaultTrace;
        const Arguments recording{{{"--pid", arguments.values("--pid")},
                                   {"--duration", {"100ms"}},
                                   {"--output", {trace.string()}},
                                   {"--quiet", {""}}}};
        record_running(RecordRequest(recording), arguments.has("--ignore-seccomp"));
        return trace;
    }

private:
    std::filesystem::path folder_;
};

int run(const Arguments& arguments) {
    const Format format = parse_format(arguments);
    const uint64_t limit = parse_row_limit(arguments, kTableRows);
    analysis::Filter filter = parse_filter(arguments);
    std::optional<BriefRecording> brief;
    if (arguments.has("--pid")) brief.emplace(arguments);
    const trace::Trace trace = brief ? open_trace(brief->record(arguments)) : open_trace(arguments);
    require_timeline(trace, "`luge last`");
    const analysis::Selection selection(trace, std::move(filter), analysis::Selection::Ends::kEverywhere);

    analysis::CountedCode counted(trace);
    LastReport report{.trace = trace,
                      .moments = analysis::find_last_moments(selection, limit),
                      .is_counted = counted.is_counted(),
                      .stops_early = selection.filter().to.value_or(trace.end) < trace.end};
    report.unusual = analysis::find_unusual_calls(selection, report.moments, report.is_counted);
    std::vector<analysis::ThreadEnd>& threads = report.moments.threads;
    report.waits = analysis::find_open_waits(selection, threads);
    const size_t left_out = threads.size() - std::min<uint64_t>(threads.size(), limit);
    threads.resize(threads.size() - left_out);
    report.recent = analysis::merge_recent(threads, limit);
    for (const analysis::ThreadEnd& thread : threads) {
        const bool is_inside = thread.last_counted && thread.last_counted->is_latest;
        report.ways.push_back(is_inside ? counted.way(thread.innermost, thread.last_counted->name)
                                        : analysis::CountedCode::Way());
    }
    if (report.recent.empty() &&
        std::ranges::all_of(threads, [](const auto& thread) { return thread.open.empty(); }))
        explain_nothing(selection);

    Output output(output_path(arguments, trace));
    const HeldAtEnd held(selection);
    if (format == Format::kTable) print_last_table(output, report, limit);
    if (format == Format::kTable) held.print(output);
    if (format == Format::kJson) print_last_json(output, report, held.json());
    if (format == Format::kCsv) print_last_csv(output, report);
    std::vector<std::string> remarks;
    if (left_out > 0) {
        remarks.push_back(
            fmt::format("{} left out; choose with --thread or --process, or show all with --limit 0",
                        format_count(left_out, "more thread")));
    }
    if (std::ranges::count(report.is_counted, true) > 0)
        remarks.emplace_back(
            "counted calls leave no frames and no times; `luge record --all` shows them all");
    print_remarks(output, format, remarks);
    if (!brief) warn_about(selection);
    return 0;
}

}  // namespace

Command last_command() {
    return {.name = "last",
            .summary = "Show how the run ended, and what each thread was doing then",
            .operands = {trace_operand()},
            .options = joined(
                {{{"--pid", "PID", "Look at these running processes, and not at a trace", 0, true},
                  {"--ignore-seccomp", "", "With --pid: attach even if the process has a seccomp filter"}},
                 report_options(kTableRows),
                 filter_options()}),
            .examples = {"luge last", "luge last server.trace --thread 'worker*' --limit 40",
                         "luge last --to 1.5s", "luge last --pid 4242"},
            .run = run};
}

}  // namespace luge::cli
