#include "cli/why/why_report.h"

#include <cmath>

#include "analysis/why/wording.h"
#include "cli/table.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::CauseGroup;
using analysis::Distribution;

std::string command_for(const WhyReport& report, const CauseGroup& group) {
    std::vector<std::string> words = {"luge", "why", report.name};
    words.insert(words.end(), report.folder.begin(), report.folder.end());
    words.insert(words.end(), {"--show", exact_seconds(group.example.stretch.from)});
    return shell_words(words);
}

// A percentile as `luge stats` gives it, without Luge's own time.
uint64_t percentile_ns(const WhyReport& report, double percent) {
    return std::llround(
        report.statistics.untraced(static_cast<double>(report.explanation.durations.percentile(percent))));
}

// The first number is that of `luge stats`, and the last that of the calls which the durations are of.
std::string count_calls(const analysis::Explanation& explanation) {
    std::string all = format_count(explanation.all_calls(), "call");
    if (explanation.timed_calls == explanation.all_calls()) return all;
    const char* which = explanation.inner_calls == 0     ? "timed"
                        : explanation.counted_calls == 0 ? "outermost"
                                                         : "timed and outermost";
    return fmt::format("{} ({} {})", all, format_count(explanation.timed_calls), which);
}

std::string headline(const WhyReport& report) {
    const analysis::Explanation& explanation = report.explanation;
    const Distribution& durations = explanation.durations;
    std::string text = count_calls(explanation);
    if (durations.count() == 0) return text;
    text += "   p50 " + format_duration(percentile_ns(report, 50));
    // A percentile needs calls beyond it.
    for (double percent : {99.0, 99.99})
        if (static_cast<double>(explanation.timed_calls) * (100 - percent) >= 99)
            text += fmt::format("   p{} {}", percent, format_duration(percentile_ns(report, percent)));
    // The longest call may be among those that were only counted.
    return text + (explanation.counted_calls > 0 ? "   max ≥" : "   max ") +
           format_duration(percentile_ns(report, 100));
}

// The bars are logarithmic, or the slow calls would have none.
void print_histogram(Output& output, const Distribution& durations) {
    constexpr double kLongestBar = 36;
    if (durations.count() < 2) return;
    output.write("\n");
    const size_t count_width = format_count(durations.count()).size();
    uint64_t counted = 0;
    for (uint64_t step = 0, decade = 10; counted < durations.count() && decade < UINT64_MAX / 100;
         decade *= ++step % 2 == 0 ? 10 : 1) {
        const uint64_t bound = step % 2 == 0 ? decade : 3 * decade;
        const uint64_t calls = durations.count_below(bound) - counted;
        if ((counted += calls) == 0) continue;
        std::string bar;
        const double share =
            std::log1p(static_cast<double>(calls)) / std::log1p(static_cast<double>(durations.count()));
        for (double left = share * kLongestBar; left > 0; left--) bar += "■";
        const std::string label = format_duration(bound);
        output.print("  under {}{}  {:>{}}{}{}\n",
                     std::string(8 - std::min<size_t>(display_width(label), 8), ' '), label,
                     format_count(calls), count_width, bar.empty() ? "" : "  ", bar);
    }
}

void print_table(Output& output, const WhyReport& report) {
    const analysis::Explanation& explanation = report.explanation;
    print_paragraph(output, headline(report), Style::kBold);
    print_histogram(output, explanation.durations);
    output.write("\n");
    const std::string bar = format_duration(explanation.slow_from);
    if (explanation.groups.empty())
        return print_paragraph(output, fmt::format("No call took over {}, so none stands out as slow.", bar));

    auto count_of = [](const CauseGroup& group) {
        return (group.is_estimated ? "~" : "") + format_count(std::llround(group.calls));
    };
    size_t width = 0;
    for (const CauseGroup& group : report.groups) width = std::max(width, count_of(group).size() + 2);
    print_paragraph(output,
                    fmt::format("{} over {}, by cause, with the median extra time:",
                                format_count(std::llround(explanation.slow_calls), "call"), bar),
                    Style::kBold);
    for (const CauseGroup& group : report.groups) {
        const std::string extra = format_duration(group.median_extra_ns);
        const std::string start =
            fmt::format("{:>{}}  {}{}  ", count_of(group), width,
                        std::string(7 - std::min<size_t>(display_width(extra), 7), ' '), extra);
        print_paragraph(output, start + group.description, Style::kPlain, display_width(start));
        const std::string indent(display_width(start), ' ');
        if (const auto values = report.values.of(group.example); !values.empty())
            print_paragraph(output, indent + "such as " + trace::arguments_text(values), Style::kPlain,
                            indent.size());
        print_line(output, indent + command_for(report, group), Style::kFaint);
    }
    const std::vector<analysis::CommonValue> common =
        report.values.common_to_slower_than(explanation.slow_from);
    if (common.empty()) return;
    output.write("\n");
    Table table(output, {{"Of slow calls"}, {"Of others"}, {"Have", TableColumn::kText}});
    for (const analysis::CommonValue& each : common) {
        table.add({{fmt::format("{:.0f}%", 100 * each.slow_share)},
                   {fmt::format("{:.0f}%", 100 * each.other_share)},
                   {each.is_lower_bound ? each.value.key + ">=" + trace::value_text(each.value)
                                        : trace::arguments_text({&each.value, 1})}});
    }
    table.finish();
}

std::vector<std::string> names_of(const trace::Trace& trace, std::span<const trace::NameId> path) {
    std::vector<std::string> names;
    for (trace::NameId name : path) names.push_back(trace.names[name].text);
    return names;
}

Json holder_json(const trace::Trace& trace, const analysis::Holder& holder) {
    const trace::TrackInfo& thread = trace.tracks[holder.stretch.track];
    return Json::object({{"tid", thread.tid},
                         {"name", Json::if_known(thread.name)},
                         {"path", names_of(trace, holder.path)},
                         {"preempted", holder.was_only_preempted},
                         {"preempted_ns", holder.preempted_ns}});
}

void print_json(Output& output, const WhyReport& report) {
    const trace::Trace& trace = report.trace;
    const analysis::Explanation& explanation = report.explanation;
    JsonReport json(output);
    for (const CauseGroup& group : report.groups) {
        const analysis::Cause& cause = group.cause;
        json.add(
            {{"cause", cause_name(cause.type)},
             {"calls", std::llround(group.calls)},
             {"estimated", group.is_estimated},
             {"extra_ns", group.median_extra_ns},
             {"min_extra_ns", group.least_extra_ns},
             {"max_extra_ns", group.most_extra_ns},
             {"total_extra_ns", std::llround(group.total_extra_ns)},
             {"description", group.description},
             {"name", cause.subject ? Json(trace.names[*cause.subject].text) : Json()},
             {"callers", names_of(trace, cause.callers)},
             {"object", Json::if_known(object_text(cause))},
             {"holder", cause.holder ? holder_json(trace, *cause.holder) : Json()},
             {"preempted_ns", cause.preempted_ns},
             {"luge_ns", cause.luge_ns},
             {"example", Json::object({{"tid", trace.tracks[group.example.stretch.track].thread_id()},
                                       {"start_ns", group.example.stretch.from},
                                       {"duration_ns", group.example.duration},
                                       {"timed", group.example.is_timed()},
                                       {"args", trace::arguments_json(report.values.of(group.example))}})},
             {"command", command_for(report, group)}});
    }
    const Distribution& durations = explanation.durations;
    auto percentile = [&](double percent) {
        return durations.count() > 0 ? Json(percentile_ns(report, percent)) : Json();
    };
    std::vector<Json> common;
    for (const analysis::CommonValue& each : report.values.common_to_slower_than(explanation.slow_from)) {
        common.push_back(Json::object({{"key", each.value.key},
                                       {"test", each.is_lower_bound ? ">=" : "="},
                                       {"value", trace::value_json(each.value)},
                                       {"slow_share", each.slow_share},
                                       {"other_share", each.other_share}}));
    }
    json.finish(trace, {{"name", trace.names[explanation.name].text},
                        {"calls", explanation.all_calls()},
                        {"timed_calls", explanation.timed_calls + explanation.inner_calls},
                        {"inner_calls", explanation.inner_calls},
                        {"p50_ns", percentile(50)},
                        {"p99_ns", percentile(99)},
                        {"p9999_ns", percentile(99.99)},
                        {"max_ns", percentile(100)},
                        {"over_ns", explanation.slow_from},
                        {"slow_calls", std::llround(explanation.slow_calls)},
                        {"common_values", common}});
}

void print_csv(Output& output, const WhyReport& report) {
    output.write(R"("Cause","Calls","Estimated","ExtraNs","TotalExtraNs","Description","Command")"
                 "\n");
    for (const CauseGroup& group : report.groups) {
        output.print("\"{}\",{},{:d},{},{},{},{}\n", cause_name(group.cause.type), std::llround(group.calls),
                     group.is_estimated, group.median_extra_ns, std::llround(group.total_extra_ns),
                     csv_string(group.description), csv_string(command_for(report, group)));
    }
}

}  // namespace

void print_why(Output& output, Format format, const WhyReport& report) {
    if (format == Format::kTable) print_table(output, report);
    if (format == Format::kCsv) print_csv(output, report);
    if (format == Format::kJson) print_json(output, report);
}

}  // namespace luge::cli
