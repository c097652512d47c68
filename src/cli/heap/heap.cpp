// `luge heap`: where did the memory go?
#include <algorithm>

#include "cli/commands.h"
#include "cli/heap/heap_report.h"
#include "cli/table.h"
#include "support/error.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::HeapMeasure;
using analysis::HeapProfile;
using analysis::HeapRanking;
using analysis::HeapView;

constexpr uint64_t kTableRows = 10;
constexpr uint64_t kOverviewRows = 3;
constexpr uint32_t kTableFrames = 6;
constexpr uint32_t kOverviewFrames = 3;

std::vector<HeapMeasure> overview_of(const HeapProfile& profile) {
    const bool ends_by_exit = profile.has_exit && profile.total.live.is_zero() &&
                              profile.total.left.bytes == profile.kept_by_runtime.bytes;
    std::vector measures = {HeapMeasure::kPeak,    HeapMeasure::kLive,        HeapMeasure::kLeaks,
                            HeapMeasure::kGrowth,  HeapMeasure::kAllocations, HeapMeasure::kTemporary,
                            HeapMeasure::kFailures};
    if (ends_by_exit) std::erase(measures, HeapMeasure::kLive);
    if (!profile.has_exit) std::erase(measures, HeapMeasure::kLeaks);
    return measures;
}

std::string pools_text(const HeapProfile& profile) {
    std::vector<std::string> parts;
    for (size_t pool = 0; pool < trace::kPools; pool++)
        if (profile.peak_by_pool[pool] > 0)
            parts.push_back(fmt::format("{} {}", kPoolNames[pool], format_size(profile.peak_by_pool[pool])));
    return parts.size() > 1 ? fmt::format(" ({})", fmt::join(parts, ", ")) : "";
}

std::string title_of(const HeapView& view, const HeapRanking& ranking) {
    const HeapProfile& profile = view.profile;
    const char* about = profile.interval != 0 && !ranking.total.is_zero() ? "about " : "";
    const std::string amount = ranking.total.is_zero() ? "nothing" : about + amount_text(ranking.total);
    switch (view.measure) {
        case HeapMeasure::kPeak:
            return fmt::format(
                "Live at the peak{}: {}{}",
                profile.peak_time ? ", " + format_duration(*profile.peak_time) + " in" : " of each rank",
                amount, pools_text(profile));
        case HeapMeasure::kLive:
            return fmt::format("Live at {}: {}", profile.until ? format_duration(*profile.until) : "the end",
                               amount);
        case HeapMeasure::kLeaks:
            return "Leaked: " + amount;
        case HeapMeasure::kAllocations:
            return "Allocated, most often first: " + amount;
        case HeapMeasure::kBytes:
            return "Allocated: " + amount;
        case HeapMeasure::kTemporary:
            return "Released at once: " + amount;
        case HeapMeasure::kGrowth:
            return "Keeps growing: " +
                   (ranking.total.is_zero()
                        ? amount
                        : fmt::format("by {}{}", about, format_size(ranking.total.bytes)));
        case HeapMeasure::kFailures:
            break;
    }
    return "Failed to allocate: " + amount;
}

Json::Members totals_json(const HeapProfile& profile) {
    auto of = [&](HeapMeasure measure) {
        const trace::HeapAmount amount = HeapView{profile, measure}.amount_of(profile.total);
        return Json::object({{"bytes", amount.bytes}, {"blocks", amount.blocks()}});
    };
    return {{"allocated", of(HeapMeasure::kBytes)},
            {"peak", of(HeapMeasure::kPeak)},
            {"peak_ns", profile.peak_time},
            {"live", of(HeapMeasure::kLive)},
            {"leaks", profile.has_exit ? of(HeapMeasure::kLeaks) : Json()},
            {"temporary", profile.interval == 0 ? of(HeapMeasure::kTemporary) : Json()},
            {"failures", of(HeapMeasure::kFailures)},
            {"kept_by_runtime_bytes", profile.kept_by_runtime.bytes},
            {"unmatched_releases", profile.unmatched_releases},
            {"sample_bytes", profile.interval != 0 ? Json(profile.interval) : Json()}};
}

void print_csv(Output& output, const trace::Trace& trace, const HeapView& view,
               const analysis::HeapRow& row) {
    std::vector<std::string> path;
    for (uint32_t index : row.frames) {
        const analysis::HeapFrame& frame = view.profile.frames[index];
        const std::string& name = trace.names[frame.name].text;
        path.push_back(frame.line != 0
                           ? fmt::format("{} at {}:{}", name, view.profile.files[frame.file], frame.line)
                           : name);
    }
    const auto own = std::ranges::find_if(
        row.frames, [&](uint32_t index) { return !view.profile.frames[index].is_standard; });
    const analysis::HeapFrame frame =
        own != row.frames.end() ? view.profile.frames[*own] : analysis::HeapFrame();
    output.print(
        "\"{}\",{},{},{},{},{},{}\n", analysis::kHeapMeasures[static_cast<size_t>(view.measure)],
        row.amount.bytes, view.measure == HeapMeasure::kGrowth ? "" : std::to_string(row.amount.blocks()),
        csv_string(own != row.frames.end() ? trace.names[frame.name].text : ""),
        csv_string(view.profile.files[frame.file]), frame.line != 0 ? std::to_string(frame.line) : "",
        csv_string(fmt::to_string(fmt::join(path, " < "))));
}

std::vector<std::string> remarks_on(const HeapProfile& profile, std::span<const HeapMeasure> measures) {
    std::vector<std::string> remarks;
    auto shows = [&](HeapMeasure measure) { return std::ranges::count(measures, measure) > 0; };
    if (profile.interval != 0)
        remarks.push_back(fmt::format("these are estimates, from a sample every {} on average",
                                      format_size(profile.interval)));
    if (shows(HeapMeasure::kLeaks) && !profile.has_exit)
        remarks.emplace_back(
            "no process exited in this trace, so nothing has leaked; see --show live and --show growing");
    if (shows(HeapMeasure::kLeaks) && !profile.kept_by_runtime.is_zero())
        remarks.push_back(fmt::format("the C and C++ runtime keep {} until the exit, which is no leak",
                                      format_size(profile.kept_by_runtime.bytes)));
    if (profile.is_folded) remarks.emplace_back("unlike calls, allocations are of the whole run");
    return remarks;
}

analysis::HeapRequest request_of(const Arguments& arguments, std::optional<HeapMeasure> shown) {
    analysis::HeapRequest request{.wants_history =
                                      shown.value_or(HeapMeasure::kGrowth) == HeapMeasure::kGrowth};
    for (const std::string& name : arguments.values("--pool")) {
        if (!request.pools) request.pools.emplace();
        request.pools->push_back(
            static_cast<trace::Pool>(std::ranges::find(kPoolNames, name) - kPoolNames.begin()));
    }
    return request;
}

int run(const Arguments& arguments) {
    const Format format = parse_format(arguments);
    std::optional<HeapMeasure> shown = analysis::parse_heap_measure(arguments.value("--show").value_or(""));
    analysis::Filter filter = parse_filter(arguments);
    if (const std::optional<trace::Nanos> time = parse_time_option(arguments, "--at")) {
        if (filter.to || shown.value_or(HeapMeasure::kLive) != HeapMeasure::kLive)
            throw UsageError(
                "--at shows what was live at a time, as --show live --to does; leave out --to and --show");
        filter.to = time;
        shown = HeapMeasure::kLive;
    }
    const bool is_table = format == Format::kTable;
    const std::optional<uint32_t> depth = parse_depth(arguments);
    const analysis::HeapGrouping grouping{
        .depth = depth.value_or(!is_table ? UINT32_MAX
                                : shown   ? kTableFrames
                                          : kOverviewFrames),
        .hides_standard = is_table && !arguments.has("--all"),
        .most_rows = shown ? parse_row_limit(arguments, kTableRows) : parse_limit(arguments, kOverviewRows)};
    const trace::Trace trace = open_trace(arguments);
    const analysis::Selection selection(trace, std::move(filter));
    const HeapProfile profile = build_heap_profile(selection, request_of(arguments, shown));
    std::vector<HeapMeasure> measures = shown ? std::vector{*shown} : overview_of(profile);
    // Between two samples lie many allocations, so a sample cannot tell.
    if (profile.interval != 0 && std::erase(measures, HeapMeasure::kTemporary) > 0 && shown)
        throw Error(
            "samples cannot tell what is released at once; record with --heap, and without --heap-sample");

    Output output(output_path(arguments, trace));
    std::optional<JsonReport> report;
    if (format == Format::kJson) report.emplace(output);
    if (format == Format::kCsv)
        output.write("\"Measure\",\"Bytes\",\"Blocks\",\"Function\",\"File\",\"Line\",\"Path\"\n");
    std::vector<std::string> remarks = remarks_on(profile, measures);
    for (HeapMeasure measure : measures) {
        const HeapView view{profile, measure};
        const HeapRanking ranking = rank_paths(view, grouping);
        for (const analysis::HeapRow& row : ranking.rows) {
            if (report) report->add(row_json(trace, view, row));
            if (format == Format::kCsv) print_csv(output, trace, view, row);
        }
        if (shown && ranking.left_out > 0)
            remarks.push_back(fmt::format("{} left out; --limit 0 shows all",
                                          format_count(ranking.left_out, "lighter path")));
        if (!is_table || (!shown && measure == HeapMeasure::kFailures && ranking.rows.empty())) continue;
        if (measure != measures.front()) output.write("\n");
        print_paragraph(output, title_of(view, ranking), Style::kBold);
        if (!ranking.rows.empty()) print_ranking(output, trace, view, ranking);
    }
    if (report && analysis::has_unhooked_programs(trace))
        report->finish(false, totals_json(profile));
    else if (report)
        report->finish(trace, totals_json(profile));
    if (!shown && is_table)
        remarks.emplace_back("--show gives more of one of these, and --depth longer paths");
    print_remarks(output, format, remarks);
    warn_about(selection);
    warn_about_unhooked(trace);
    return 0;
}

}  // namespace

Command heap_command() {
    return {.name = "heap",
            .summary = "Show where the memory went, by call path",
            .operands = {trace_operand()},
            .options = joined({{{.name = "--show",
                                 .value = "WHAT",
                                 .help = "In place of an overview",
                                 .choices = {analysis::kHeapMeasures.begin(), analysis::kHeapMeasures.end()}},
                                {"--at", "TIME", "What was live at this time since the start"},
                                {"--depth", "N", "Tell paths apart by their N innermost frames; 0 for all"},
                                {"--all", "", "Give the frames of standard libraries rows too"},
                                {.name = "--pool",
                                 .value = "POOL",
                                 .help = "Only this memory (default: the first four)",
                                 .repeatable = true,
                                 .choices = {kPoolNames.begin(), kPoolNames.end()}}},
                               report_options(kTableRows),
                               filter_options({"--only", "--skip", "--under", "--thread", "--process",
                                               "--rank", "--from", "--to"})}),
            .examples = {"luge heap", "luge heap --show leaks --depth 0",
                         "luge heap --at 2.5s --under handle_request",
                         "luge heap --show allocations --skip xmalloc --format csv"},
            .run = run};
}

}  // namespace luge::cli
