#include "cli/stats/lines_report.h"

#include <cmath>

#include "cli/profile_cells.h"
#include "cli/stats/hot_lines.h"
#include "support/error.h"
#include "support/units.h"

namespace luge::cli {
namespace {

constexpr uint64_t kTableLoops = 10;

uint64_t time_of(const HotLocation& location) { return std::llround(location.cpu_ns); }
uint64_t error_of(const HotLocation& location) {
    return analysis::CallSums{.self_variance = static_cast<float>(location.variance)}.self_error_ns();
}

Json::Members location_json(const trace::Trace& trace, const HotLocation& location) {
    return {{"file", location.source ? Json(location.source->file) : Json()},
            {"line", location.source ? Json(location.source->line) : Json()},
            {"name", trace.names[location.function].text},
            {"inlined", Json::if_known(location.inlined)},
            {"module", Json::if_known(trace.module_name(location.function))},
            {"cpu_ns", time_of(location)},
            {"error_ns", error_of(location)},
            {"samples", location.samples}};
}

void print_json(Output& output, const trace::Trace& trace, const HotLines& hot, uint64_t cpu_ns) {
    JsonReport report(output);
    for (const HotLocation& line : hot.lines) report.add(location_json(trace, line));
    std::vector<Json> loops;
    loops.reserve(hot.loops.size());
    for (const HotLocation& loop : hot.loops) loops.push_back(Json::object(location_json(trace, loop)));
    report.finish(trace, {{"loops", loops}, {"cpu_ns", cpu_ns}});
}

void print_csv(Output& output, const trace::Trace& trace, std::string_view type,
               std::span<const HotLocation> locations) {
    for (const HotLocation& location : locations) {
        output.print("\"{}\",{},{},{},{},{},{},{},{}\n", type,
                     csv_string(location.source ? location.source->file : ""),
                     location.source ? std::to_string(location.source->line) : "",
                     csv_string(trace.names[location.function].text), csv_string(location.inlined),
                     csv_string(trace.module_name(location.function)), time_of(location), error_of(location),
                     location.samples);
    }
}

void print_table(Output& output, const trace::Trace& trace, std::string heading,
                 std::span<const HotLocation> locations, uint64_t cpu_ns) {
    Table table(output, {{"CPU %"},
                         {"CPU"},
                         {"±", TableColumn::kNumber, 2},
                         {std::move(heading), TableColumn::kText},
                         {"Module", TableColumn::kText, 1},
                         {"Name", TableColumn::kName}});
    for (const HotLocation& location : locations) {
        const std::string& function = trace.names[location.function].text;
        table.add(
            {share_cell(time_of(location), error_of(location), cpu_ns),
             time_cell(location.cpu_ns, error_of(location)),
             error_cell(time_of(location), error_of(location)),
             {location.source
                  ? fmt::format("{}:{}", std::filesystem::path(location.source->file).filename().string(),
                                location.source->line)
                  : "-"},
             {std::string(trace.module_name(location.function)), Style::kFaint},
             {location.inlined.empty() || location.inlined == function
                  ? function
                  : fmt::format("{}, inlined in {}", location.inlined, function)}});
    }
    table.finish();
}

std::string remedy_for(const trace::Module& module) {
    return fmt::format(
        "{} has no source lines, or is no longer the file that ran; that takes a build with -g and a build "
        "id, or its debug symbols",
        module.name);
}

}  // namespace

void report_lines(const Arguments& arguments, const analysis::Selection& selection, Format format,
                  uint64_t limit) {
    const trace::Trace& trace = selection.trace();
    const analysis::Profile profile = analysis::build_profile(selection, analysis::Hits::kKept);
    if (std::ranges::none_of(profile.hits,
                             [](const analysis::Profile::Hit& hit) { return hit.address != 0; }))
        throw Error(
            "--lines needs samples, and {} has none here: record a longer run without `--sample off`, or "
            "loosen the filter",
            trace.path.string());
    HotLines hot =
        find_hot_lines(trace, analysis::instruction_times(profile, analysis::statistics_of(profile, trace)));
    if (std::ranges::none_of(hot.lines, [](const HotLocation& line) { return line.source.has_value(); }) &&
        !hot.without_lines.empty())
        throw Error("{}", remedy_for(trace.modules[hot.without_lines.front()]));

    std::vector<std::string> remarks;
    auto cut = [&](std::vector<HotLocation>& locations, uint64_t most, std::string_view noun) {
        if (locations.size() <= most) return;
        remarks.push_back(
            fmt::format("{} left out; --limit 0 shows all", format_count(locations.size() - most, noun)));
        locations.resize(most);
    };
    cut(hot.lines, limit, "more line");
    cut(hot.loops, format == Format::kTable && !arguments.has("--limit") ? kTableLoops : limit, "more loop");
    if (!hot.without_lines.empty()) remarks.push_back(remedy_for(trace.modules[hot.without_lines.front()]));

    Output output(output_path(arguments, trace));
    const uint64_t cpu_ns = profile.whole().total.cpu_ns;
    if (format == Format::kJson) print_json(output, trace, hot, cpu_ns);
    if (format == Format::kCsv) {
        output.write(R"("Type","File","Line","Name","Inlined","Module","CpuNs","ErrorNs","Samples")"
                     "\n");
        print_csv(output, trace, "line", hot.lines);
        print_csv(output, trace, "loop", hot.loops);
    }
    if (format == Format::kTable) print_table(output, trace, "Line", hot.lines, cpu_ns);
    if (format == Format::kTable && !hot.loops.empty()) {
        output.write("\n");
        print_table(output, trace, "Loop", hot.loops, cpu_ns);
    }
    print_remarks(output, format, remarks);
}

}  // namespace luge::cli
