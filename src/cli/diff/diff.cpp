// `luge diff`: what changed between two runs, or two sets of runs?
#include <algorithm>
#include <deque>

#include "cli/commands.h"
#include "cli/diff/diff_report.h"
#include "cli/diff/heap_diff.h"
#include "cli/diff/verdicts.h"
#include "cli/heap/heap_report.h"
#include "cli/messages.h"
#include "formats/flamegraph/difference.h"
#include "support/error.h"
#include "support/units.h"
#include "trace/folder.h"

namespace luge::cli {
namespace {

using analysis::Comparison;
using analysis::NameChange;

constexpr uint64_t kTableRows = 20;
constexpr int kFailedGateStatus = 3;
// Two runs of a program on one machine differ by less.
constexpr double kNotableFactor = 1.25;
constexpr double kNotableIdleShare = 0.1;

struct Run {
    Run(const std::filesystem::path& folder, const analysis::Filter& filter) try
        : trace(open_trace(folder)), selection(trace, filter) {
    } catch (const Error& error) {
        const std::string_view what = error.what();
        if (what.find(folder.string()) != std::string_view::npos) throw;
        throw Error("{}: {}", folder.string(), what);
    }

    trace::Trace trace;
    analysis::Selection selection;
};

std::pair<std::vector<std::string>, std::vector<std::string>> sides_of(const Arguments& arguments) {
    const std::vector<std::string> traces = arguments.values("TRACES");
    if (arguments.has("--vs") && !traces.empty()) return {traces, arguments.values("--vs")};
    if (!arguments.has("--vs") && traces.size() == 2) return {{traces[0]}, {traces[1]}};
    throw UsageError(
        "name two traces, as in `luge diff OLD NEW`, or several a side, as in `luge diff OLD... --vs "
        "NEW...`");
}

std::vector<const analysis::Selection*> open_side(const std::vector<std::string>& paths,
                                                  const analysis::Filter& filter, std::deque<Run>& runs) {
    std::vector<const analysis::Selection*> side;
    for (const std::string& path : paths) {
        for (const std::filesystem::path& folder : trace::traces_at(path)) {
            // The same run twice would make the noise look smaller than it is.
            if (std::ranges::any_of(side, [&](const analysis::Selection* known) {
                    std::error_code ignored;  // opening it says what is wrong
                    return std::filesystem::equivalent(known->trace().path, folder, ignored);
                }))
                throw UsageError("{} is named twice on one side", folder.string());
            side.push_back(&runs.emplace_back(folder, filter).selection);
        }
    }
    return side;
}

void report(const Arguments& arguments, DiffReport whole, uint64_t limit, Output& output,
            std::vector<std::string> remarks) {
    const Format format = parse_format(arguments);
    const size_t findings = std::ranges::count_if(whole.rows, &NameChange::is_finding);
    const bool only_findings = format == Format::kTable && !arguments.has("--all");
    if (only_findings) whole.rows = whole.rows.first(findings);
    if (whole.rows.size() > limit) {
        remarks.push_back(fmt::format("{} left out; --limit 0 shows all",
                                      format_count(whole.rows.size() - limit, "more row")));
        whole.rows = whole.rows.first(limit);
    }
    const analysis::OldAndNew idle = whole.comparison.idle_ns;
    if (format == Format::kTable && idle.larger() > kNotableIdleShare * whole.comparison.whole_ns.larger()) {
        remarks.push_back(fmt::format("idle time is no work, and is left out: {} → {}",
                                      format_duration(idle.old_value), format_duration(idle.new_value)));
    }
    if (only_findings) {
        remarks.insert(remarks.begin(), fmt::format("{} changed by enough to matter; --all lists every name",
                                                    findings == 0 ? "no finding: nothing" : "nothing else"));
    }
    print_diff(output, format, whole);
    print_remarks(output, format, remarks);
}

std::vector<std::string> remarks_on(const analysis::ComparedRuns& runs, const Comparison& comparison) {
    std::vector<std::string> remarks;
    if (const double factor = comparison.common_factor; std::max(factor, 1 / factor) > kNotableFactor) {
        remarks.push_back(fmt::format(
            "the typical function runs {:.2f} times as long, which may be the machine's doing{}", factor,
            comparison.whole_noise_ns ? "" : "; `luge diff OLD... --vs NEW...` with several runs tells"));
    }
    if (comparison.mixes_samples) {
        remarks.emplace_back(
            "only some of the runs have samples, so the others have the time of untimed calls in their "
            "callers; record them all in the same way");
    }
    if (const std::vector<std::string>& modules = runs.names().modules_without_symbols; !modules.empty()) {
        remarks.push_back(
            fmt::format("functions without a symbol cannot be matched across builds of {}, and count as one; "
                        "debug files would name them",
                        fmt::join(modules, ", ")));
    }
    return remarks;
}

int run(const Arguments& arguments) {
    const auto [old_paths, new_paths] = sides_of(arguments);
    Verdicts verdicts(arguments);
    const uint64_t limit = parse_row_limit(arguments, kTableRows);
    const analysis::Filter filter = parse_filter(arguments);
    std::deque<Run> runs;
    const std::vector<const analysis::Selection*> old_side = open_side(old_paths, filter, runs);
    const std::vector<const analysis::Selection*> new_side = open_side(new_paths, filter, runs);
    const analysis::ComparedRuns compared(old_side, new_side);
    const Comparison comparison = analysis::compare(compared);
    const bool only_heap = arguments.has("--heap");
    if (comparison.changes.empty() && !only_heap) explain_nothing(runs.back().selection);
    verdicts.judge(compared, comparison);
    const bool draws =
        arguments.value("--format") == "flamegraph" ||
        (!arguments.has("--format") && arguments.value("--output").value_or("").ends_with(".svg"));
    if (only_heap && draws)
        throw UsageError("--heap gives a table; `luge export --value peak` draws one trace's heap");
    const bool adds_heap =
        !draws && parse_format(arguments) == Format::kTable && filter.is_empty() &&
        std::ranges::all_of(runs, [](const Run& each) { return analysis::has_heap(each.trace); });
    analysis::HeapComparison heap;
    const bool uses_heap = only_heap || adds_heap || verdicts.needs_heap();
    if (uses_heap) heap = analysis::compare_heaps(old_side, new_side);
    verdicts.judge(heap);

    std::vector<std::string> remarks = remarks_on(compared, comparison);
    Output output(output_path(arguments, runs.back().trace));
    const bool is_complete = std::ranges::all_of(runs, [&](const Run& each) {
        return each.trace.complete() && !(uses_heap && analysis::has_unhooked_programs(each.trace));
    });
    if (draws) {
        std::ranges::move(formats::write_differential_flamegraph(comparison, output),
                          std::back_inserter(remarks));
        output.flush();
        std::ranges::for_each(remarks, tell);
    } else if (!only_heap) {
        report(
            arguments,
            {comparison, comparison.changes, old_side.size(), new_side.size(), is_complete, verdicts.json()},
            limit, output, remarks);
    }
    if (adds_heap && !only_heap) output.write("\n");
    if (adds_heap || only_heap)
        print_heap_diff(output, parse_format(arguments),
                        {heap, limit, arguments.has("--all"), is_complete, verdicts.json()});
    for (const Run& each : runs) {
        warn_about(each.selection);
        if (uses_heap) warn_about_unhooked(each.trace);
    }

    verdicts.tell_excesses();
    return verdicts.any_fails() ? kFailedGateStatus : 0;
}

}  // namespace

Command diff_command() {
    std::vector<Option> output_options = report_options(kTableRows);
    std::ranges::find(output_options, "--format", &Option::name)->choices.emplace_back("flamegraph");
    return {
        .name = "diff",
        .summary = "Show what changed between two runs",
        .operands = {{.name = "TRACES",
                      .help =
                          "OLD NEW, or the old traces before --vs. A folder of traces stands for them all",
                      .takes_many = true}},
        .options =
            joined({{{.name = "--vs", .value = "NEW...", .help = "The new traces", .takes_many = true},
                     {"--fail-over", "PERCENT", "Exit with 3 if the run's work grew by more than this"},
                     {.name = "--fail-if",
                      .value = "GATE",
                      .help = "Likewise for each function: GLOB:MEASURE>PERCENT%, of cpu, work, p99, calls, "
                              "peak, leaks, bytes or allocations",
                      .repeatable = true},
                     {"--heap", "", "Compare only memory, of traces that were recorded with --heap"},
                     {"--all", "", "List every name, and not only the findings"}},
                    output_options,
                    filter_options()}),
        .examples = {"luge diff luge.trace.old luge.trace", "luge diff before/* --vs after/* --fail-over 5",
                     "luge diff before after --fail-if 'parse*:cpu>10%' --fail-if '*:calls>0%'",
                     "luge diff old.trace new.trace --format flamegraph -o change.svg"},
        .run = run};
}

}  // namespace luge::cli
