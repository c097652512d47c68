#include "cli/stats/lines_report.h"

#include <cmath>

#include "cli/profile_cells.h"
#include "cli/stats/hot_lines.h"
#include "support/error.h"
#include "support/units.h"

namespace luge::cli {
namespace {

constexpr uint64_t kTableLoops = 10;

uint64_t time_of(const HotPlace& place) { return std::llround(place.cpu_ns); }
uint64_t error_of(const HotPlace& place) {
    return analysis::CallSums{.self_variance = static_cast<float>(place.variance)}.self_error_ns();
}

Json::Members place_json(const trace::Trace& trace, const HotPlace& place) {
    return {{"file", place.source ? Json(place.source->file) : Json()},
            {"line", place.source ? Json(place.source->line) : Json()},
            {"name", trace.names[place.function].text},
            {"inlined", Json::if_known(place.inlined)},
            {"module", Json::if_known(trace.module_name(place.function))},
            {"cpu_ns", time_of(place)},
            {"error_ns", error_of(place)},
            {"samples", place.samples}};
}

void print_json(Output& output, const trace::Trace& trace, const HotLines& hot, uint64_t cpu_ns) {
    JsonReport report(output);
    for (const HotPlace& line : hot.lines) report.add(place_json(trace, line));
    std::vector<Json> loops;
    loops.reserve(hot.loops.size());
    for (const HotPlace& loop : hot.loops) loops.push_back(Json::object(place_json(trace, loop)));
    report.finish(trace, {{"loops", loops}, {"cpu_ns", cpu_ns}});
}

void print_csv(Output& output, const trace::Trace& trace, std::string_view type,
               std::span<const HotPlace> places) {
    for (const HotPlace& place : places) {
        output.print(
            "\"{}\",{},{},{},{},{},{},{},{}\n", type, csv_string(place.source ? place.source->file : ""),
            place.source ? std::to_string(place.source->line) : "",
            csv_string(trace.names[place.function].text), csv_string(place.inlined),
            csv_string(trace.module_name(place.function)), time_of(place), error_of(place), place.samples);
    }
}

void print_table(Output& output, const trace::Trace& trace, std::string heading,
                 std::span<const HotPlace> places, uint64_t cpu_ns) {
    Table table(output, {{"CPU %"},
                         {"CPU"},
                         {"±", TableColumn::kNumber, 2},
                         {std::move(heading), TableColumn::kText},
                         {"Module", TableColumn::kText, 1},
                         {"Name", TableColumn::kName}});
    for (const HotPlace& place : places) {
        const std::string& function = trace.names[place.function].text;
        table.add({share_cell(time_of(place), error_of(place), cpu_ns),
                   time_cell(place.cpu_ns, error_of(place)),
                   error_cell(time_of(place), error_of(place)),
                   {place.source
                        ? fmt::format("{}:{}", std::filesystem::path(place.source->file).filename().string(),
                                      place.source->line)
                        : "-"},
                   {std::string(trace.module_name(place.function)), Style::kFaint},
                   {place.inlined.empty() || place.inlined == function
                        ? function
                        : fmt::format("{}, inlined in {}", place.inlined, function)}});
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
    if (std::ranges::none_of(hot.lines, [](const HotPlace& line) { return line.source.has_value(); }) &&
        !hot.without_lines.empty())
        throw Error("{}", remedy_for(trace.modules[hot.without_lines.front()]));

    std::vector<std::string> remarks;
    auto cut = [&](std::vector<HotPlace>& places, uint64_t most, std::string_view noun) {
        if (places.size() <= most) return;
        remarks.push_back(
            fmt::format("{} left out; --limit 0 shows all", format_count(places.size() - most, noun)));
        places.resize(most);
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
