// `luge why`: why were the slow calls of this function or phase slow?
#include <algorithm>
#include <set>

#include "analysis/name_search.h"
#include "cli/commands.h"
#include "cli/why/why_example.h"
#include "cli/why/why_report.h"
#include "support/error.h"
#include "support/name_pattern.h"
#include "support/units.h"
#include "trace/python_names.h"

namespace luge::cli {
namespace {

constexpr uint64_t kTableRows = 12;
constexpr uint64_t kExampleRows = 40;

// A coroutine's own calls are only the moments in which it runs, and its task is the whole request.
void prefer_tasks(const trace::Trace& trace, std::vector<uint8_t>& marked) {
    std::vector<uint8_t> tasks(marked.size());
    for (const trace::Name& task : trace.names) {
        tasks[task.id] = task.meaning == trace::Meaning::kAsyncTask &&
                         std::ranges::any_of(trace.names, [&](const trace::Name& name) {
                             return marked[name.id] != 0 && name.meaning == trace::Meaning::kNone &&
                                    name.line == task.line && name.file == task.file;
                         });
    }
    if (std::ranges::count(tasks, 1) > 0) marked = tasks;
}

// Marks the one function that the glob names, with its clones and overloads. Throws an Error otherwise.
std::vector<uint8_t> mark_name(const trace::Trace& trace, const std::string& glob) {
    std::vector<uint8_t> marked = analysis::match_names(trace, {&glob, 1});
    const bool matches_any = std::ranges::count(marked, 1) > 0;
    const bool is_sampled = std::ranges::any_of(trace.names, [&](const trace::Name& name) {
        return marked[name.id] != 0 && name.kind == trace::Kind::kSample;
    });
    prefer_tasks(trace, marked);
    std::set<std::string> different;
    for (const trace::Name& name : trace.names) {
        marked[name.id] &= analysis::can_be_explained(name);
        if (marked[name.id] == 0) continue;
        different.emplace(name.kind == trace::Kind::kPython ? trace::python_name(name)
                                                            : std::string(bare_name(name.text))
                                                                  .append(std::string_view(name.text).substr(
                                                                      without_origin(name.text).size())));
    }
    if (!matches_any) throw Error("{}", analysis::explain_no_match(trace, "NAME", glob));
    if (different.empty() && is_sampled) {
        throw Error("{}, and samples do not tell one call from the next; `{}` shows where its time goes",
                    has_timed_calls(trace) ? fmt::format("'{}' was only sampled", glob)
                                           : "the trace has only samples",
                    shell_words(std::vector<std::string>{"luge", "tree", "--under", glob}));
    }
    if (different.empty())
        throw Error("'{}' has no calls with a duration: name a traced function, a phase or a library call",
                    glob);
    if (different.size() > 1) {
        throw Error("'{}' matches {}, such as '{}' and '{}': name one", glob,
                    format_count(different.size(), "name"), *different.begin(), *different.rbegin());
    }
    return marked;
}

// Of clones and overloads, the one that is called most.
analysis::NameStatistics statistics_of_name(const analysis::Selection& selection,
                                            std::span<const uint8_t> marked) {
    analysis::NameStatistics most;
    for (const analysis::NameStatistics& row : analysis::compute_statistics(selection).rows)
        if (marked[row.name] != 0 && row.calls > most.calls) most = row;
    return most;
}

std::vector<std::string> remarks_on(const trace::Trace& trace, const analysis::Explanation& explanation,
                                    const std::string& name) {
    std::vector<std::string> remarks;
    if (explanation.counted_calls > 0) {
        const std::vector<std::string> remedy = {"luge", "record", "--time", name};
        remarks.push_back(fmt::format(
            "{} only counted, and a slow one among them shows only if it took many milliseconds; `{}` times "
            "every "
            "call",
            format_count(explanation.counted_calls, "call was", "calls were"), shell_words(remedy)));
    }
    auto tells_states = [&](const trace::TrackInfo& track) {
        return track.type == trace::Track::Type::kOffCpu ||
               !trace.files[track.file].recording.sampler.empty();
    };
    auto is_unexplained = [](const analysis::CauseGroup& group) {
        return group.cause.type == analysis::Cause::Type::kUnexplained;
    };
    if (std::ranges::none_of(trace.tracks, tells_states) &&
        std::ranges::any_of(explanation.groups, is_unexplained))
        remarks.emplace_back("the trace has no time off the CPU, so a preemption counts as unexplained");
    return remarks;
}

int run(const Arguments& arguments) {
    const Format format = parse_format(arguments);
    const std::optional<trace::Nanos> slow_from = parse_time_option(arguments, "--over");
    const std::optional<trace::Nanos> shown = parse_time_option(arguments, "--show");
    const uint64_t limit = parse_row_limit(arguments, shown ? kExampleRows : kTableRows);
    analysis::Filter filter = parse_filter(arguments);
    const std::string name = arguments.value("NAME").value_or("");
    std::error_code ignored;  // opening the trace says what is wrong
    if (const std::optional<std::string> second = arguments.value("TRACE");
        second && std::filesystem::is_directory(name, ignored) && !std::filesystem::exists(*second, ignored))
        throw UsageError("the name comes before the trace: write `{}`",
                         shell_words(std::vector<std::string>{"luge", "why", *second, name}));
    const trace::Trace trace = open_trace(arguments);
    require_timeline(trace, "`luge why`");
    const std::vector<uint8_t> marked = mark_name(trace, name);
    const analysis::Selection selection(trace, std::move(filter), analysis::Selection::Ends::kEverywhere);

    if (shown) {
        const std::optional<analysis::SideBySide> pair = analysis::beside_median(selection, marked, *shown);
        if (!pair)
            throw Error("no call of {} starts at {}; `luge calls --only` with that name lists their starts",
                        name, exact_seconds(*shown));
        Output output(output_path(arguments, trace));
        std::vector<std::string> remarks;
        if (const size_t left_out = print_example(output, format, trace, *pair, limit))
            remarks.push_back(
                fmt::format("{} left out; --limit 0 shows all", format_count(left_out, "shorter path")));
        print_remarks(output, format, remarks);
    } else {
        const analysis::PickedCalls picked = analysis::pick_calls(selection, marked, std::nullopt);
        const analysis::Explanation explanation =
            analysis::explain_slow_calls(selection, marked, slow_from, picked);
        const analysis::PickedValues values(trace, picked.timed);
        if (explanation.timed_calls + explanation.counted_calls == 0) explain_nothing(selection);
        const analysis::NameStatistics statistics = statistics_of_name(selection, marked);
        const std::span groups =
            std::span(explanation.groups).first(std::min<uint64_t>(explanation.groups.size(), limit));
        std::vector<std::string> remarks = remarks_on(trace, explanation, name);
        if (slow_from && *slow_from != explanation.slow_from) {
            const std::vector<std::string> command = {"luge", "tree", "--under", name};
            remarks.push_back(
                fmt::format("a typical call takes longer than --over, so a higher bar was chosen; `{}` shows "
                            "where all calls spend their time",
                            shell_words(command)));
        }
        if (const size_t left_out = explanation.groups.size() - groups.size())
            remarks.insert(remarks.begin(), fmt::format("{} left out; --limit 0 shows all",
                                                        format_count(left_out, "smaller group")));
        Output output(output_path(arguments, trace));
        print_why(output, format,
                  {trace, explanation, statistics, groups, name, arguments.values("TRACE"), values});
        print_remarks(output, format, remarks);
    }
    warn_about(selection);
    return 0;
}

}  // namespace

Command why_command() {
    return {.name = "why",
            .summary = "Explain the slow calls of a function or phase",
            .operands = {{"NAME", "The function, phase or library call", true}, trace_operand()},
            .options = joined(
                {{{"--over", "TIME", "Calls longer than this are slow (default: chosen from the durations)"},
                  {"--show", "TIME",
                   "Show the call that starts then, a median call, and any thread it waited for"}},
                 report_options(kTableRows),
                 filter_options()}),
            .examples = {"luge why handle_request", "luge why handle_request --over 200us",
                         "luge why handle_request --show 0.412345670s"},
            .run = run};
}

}  // namespace luge::cli
