#include "cli/record/record_summary.h"

#include <fmt/format.h>

#include <filesystem>

#include "cli/command.h"
#include "cli/messages.h"
#include "cli/window_report.h"
#include "support/units.h"
#include "trace/wording.h"

namespace luge::cli {
namespace {

std::string describe_run(const recorder::Summary& summary, const std::string& outcome) {
    const std::vector<std::string>& command = summary.program.command;
    std::string text = fmt::format(
        "{} {}", command.empty() ? "the program" : std::filesystem::path(command[0]).filename().string(),
        !outcome.empty() ? outcome
                         : fmt::format("{} after {}", trace::describe_end(summary.program.end),
                                       format_duration(summary.duration)));
    if (summary.program.rank)
        text =
            fmt::format("rank {} of {}: {}", *summary.program.rank, summary.program.ranks.value_or(1), text);
    if (summary.processes > 1) text += fmt::format(", {} in all", format_count(summary.processes, "program"));
    if (summary.threads > summary.processes) text += ", " + format_count(summary.threads, "thread");
    if (summary.still_running > 0 && outcome.empty())
        text += fmt::format("; {} still running, now untraced", format_count(summary.still_running));
    return text;
}

std::string describe_functions(const recorder::Summary& summary) {
    uint64_t probed = 0;
    uint64_t skipped = 0;
    uint64_t filtered_out = 0;
    for (const trace::Module& module : summary.modules) {
        probed += module.probed;
        filtered_out += module.filtered_out;
        for (const trace::SkipCount& count : module.skipped) skipped += count.functions;
    }
    std::string text = fmt::format(
        "functions: {} timed, {} {}, {} never called, {} skipped", format_count(summary.timed_functions),
        format_count(summary.counted_functions), summary.budget ? "removed" : "only counted",
        format_count(probed - summary.timed_functions - summary.counted_functions), format_count(skipped));
    if (filtered_out > 0) text += fmt::format(", {} filtered out", format_count(filtered_out));
    return text;
}

std::string describe_overhead(const recorder::Summary& summary) {
    if (summary.budget)
        return fmt::format("estimated overhead {:.1f}%, of {:g}% allowed", 100 * summary.budget->estimated,
                           100 * summary.budget->allowed);
    std::string text = "estimated overhead " + format_duration(summary.overhead_ns);
    // With several threads, the share of the run depends on how they overlapped.
    if (summary.threads > 1) return text + " over all threads";
    const double share =
        summary.overhead_ns / static_cast<double>(std::max<trace::Nanos>(summary.duration, 1));
    return text + fmt::format(" ({:.0f}% of the run)", 100 * std::min(share, 1.0));
}

std::string remedy_for(const std::string& option) {
    if (option.ends_with("module")) return "`luge info` lists the modules that were loaded";
    if (option == "--library-calls") return "it matches the exported functions of libraries that are loaded";
    if (option == "--allocator")
        return "it matches the symbols of functions, so they must be neither stripped nor inlined";
    if (option == "--args") return "it matches traced functions, and the calls of --library-calls";
    if (option.ends_with("source"))
        return "this needs debug information, and matches the end of a source path";
    return "`luge stats` on a recording without it shows the names; stripped code has only exported ones";
}

void print_flight(const recorder::FlightSummary& flight, const std::filesystem::path& folder) {
    if (!flight.window.is_whole()) {
        tell(fmt::format(
            "the trace has the last {}; {} overwritten", describe_limit(flight.window),
            format_count(flight.window.overwritten_calls, "older timed call was", "older timed calls were")));
    }
    if (flight.slow_calls == 0) return;
    tell(fmt::format("{}, {} kept:", format_count(flight.slow_calls, "slow call"),
                     format_count(flight.snapshots.size(), "snapshot")));
    for (const auto& [name, call] : flight.snapshots)
        tell(fmt::format("  {}: {}", (folder / name).string(), describe_slow_call(call)));
}

void print_removed(const std::vector<trace::Name>& names) {
    constexpr size_t kNamed = 3;
    std::vector<std::string> first;
    for (const trace::Name& name : std::span(names).first(std::min(names.size(), kNamed)))
        first.push_back(fmt::format("{} at {}", name.text.substr(0, name.text.find('(', 1)),
                                    format_duration(name.removed.value_or(0))));
    tell(fmt::format("removed, so their counts are lower bounds: {}{}", fmt::join(first, ", "),
                     names.size() > kNamed ? fmt::format(" and {} more, which `luge info` lists",
                                                         format_count(names.size() - kNamed))
                                           : ""));
}

std::string next_command(const recorder::Summary& summary) {
    using How = trace::ProcessEnd::How;
    const How how = summary.program.end.how;
    if (summary.heap && how != How::kSignal && how != How::kAbort) return "heap";
    if (summary.flight && summary.flight->window.keeps_sums) return "stats";
    if (summary.threads > 0 && (how == How::kSignal || how == How::kAbort)) return "last";
    if (summary.has_mpi) return "ranks";
    return summary.timed_calls > 0 || summary.samples > 0 ? "stats" : "info";
}

void print_losses(const recorder::Summary& summary) {
    if (const std::string killed = summary.killed.text(); !killed.empty()) tell(killed);
    for (const std::string& gap : summary.gaps) tell(gap);
}

}  // namespace

void print_program(const recorder::Summary& summary) {
    tell(describe_run(summary, ""));
    print_losses(summary);
}

void print_summary(const recorder::Summary& summary, const std::string& folder, const std::string& outcome) {
    tell(describe_run(summary, outcome));
    if (summary.threads > 0 || summary.samples == 0) tell(describe_functions(summary));
    tell(fmt::format("{} ({} timed){}, {} in {}; {}",
                     format_count(summary.timed_calls + summary.counted_calls, "call"),
                     format_count(summary.timed_calls),
                     summary.samples > 0 ? " and " + format_count(summary.samples, "sample") : "",
                     format_size(summary.bytes), folder, describe_overhead(summary)));
    if (const std::optional<recorder::HeapSummary>& heap = summary.heap) {
        tell(fmt::format("{}{}, with {} live at the peak", heap->is_sampled ? "about " : "",
                         format_count(heap->allocations, "allocation"), format_size(heap->peak_bytes)));
    }
    if (summary.budget && !summary.budget->removed.empty()) print_removed(summary.budget->removed);
    if (summary.flight) print_flight(*summary.flight, folder);
    print_losses(summary);
    if (!summary.file) return;
    std::vector<std::string> next = {"luge", next_command(summary)};
    if (folder != kDefaultTrace) next.push_back(folder);
    tell("next: " + shell_words(next));
}

void print_warnings(const recorder::Summary& summary) {
    for (const auto& [option, glob] : summary.unmatched_filters)
        warn(fmt::format("{} '{}' matched nothing; {}", option, glob, remedy_for(option)));
    if (!summary.file)
        warn("the trace was deleted while it was being recorded; choose another folder with -o");
    if (summary.write_failure) warn(fmt::format("the trace is cut short: {}", *summary.write_failure));
    if (!summary.flight) return;
    for (const std::string& glob : summary.flight->unmatched_triggers) {
        warn(fmt::format(
            "--snapshot-if '{}' matched no traced function or phase that was called and has ended; "
            "`luge stats` shows the names",
            glob));
    }
    for (const std::string& failure : summary.flight->failures) warn(failure);
}

}  // namespace luge::cli
