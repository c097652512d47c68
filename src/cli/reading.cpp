#include "cli/reading.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/name_search.h"
#include "analysis/profile/profile.h"
#include "cli/messages.h"
#include "cli/table.h"
#include "reading/open_trace.h"
#include "support/error.h"
#include "support/placeholders.h"
#include "support/units.h"
#include "trace/folder.h"

namespace luge::cli {
namespace {

// Puts the option's name before a parser's complaint.
template <typename Parse>
auto parse_option(const Arguments& arguments, std::string_view name, Parse parse)
    -> std::optional<decltype(parse(""))> {
    const std::optional<std::string> text = arguments.value(name);
    if (!text) return std::nullopt;
    try {
        return parse(*text);
    } catch (const UsageError& error) {
        throw UsageError("{}: {}", name, error.what());
    }
}

// Zero is the same in any unit.
trace::Nanos parse_time(std::string_view text) { return text == "0" ? 0 : parse_duration(text); }

}  // namespace

Operand trace_operand() { return {"TRACE", fmt::format("The trace's folder (default: {})", kDefaultTrace)}; }

std::vector<Option> report_options(uint64_t table_rows) {
    return {{.name = "--format", .value = "FORMAT", .help = "One of", .choices = {"table", "csv", "json"}},
            {"--output", "PATH", "Write here, and not to standard output (-)", 'o'},
            {"--limit", "N", fmt::format("Show N rows; 0 for all (a table's default: {})", table_rows), 'n'}};
}

std::vector<Option> track_options() {
    return {{"--thread", "ID|GLOB", "Only these threads, by id or name", 0, true},
            {"--process", "ID|GLOB", "Only these processes, by id or program", 0, true},
            {"--rank", "N", "Only these ranks of a parallel job", 0, true}};
}

std::vector<Option> filter_options() {
    return joined({{{"--only", "GLOB", "Only these names", 0, true},
                    {"--skip", "GLOB", "Not these names", 0, true},
                    {"--under", "GLOB", "Only these calls and what they call", 0, true},
                    {"--where", "TEST",
                     "Only calls with such a value, as in 'uri=/api/*', and what they call", 0, true},
                    {"--kinds", "LIST", "Only these kinds, such as function,library"}},
                   track_options(),
                   {{"--from", "TIME", "From this time since the start, such as 1.5s"},
                    {"--to", "TIME", "Up to this time since the start"},
                    {"--min-duration", "TIME", "Only calls at least this long, such as 10us"}}});
}

std::vector<Option> filter_options(std::initializer_list<std::string_view> names) {
    std::vector<Option> options = filter_options();
    std::erase_if(options, [&](const Option& option) { return std::ranges::count(names, option.name) == 0; });
    return options;
}

std::vector<Option> joined(std::initializer_list<std::vector<Option>> lists) {
    std::vector<Option> options;
    for (const std::vector<Option>& list : lists) options.insert(options.end(), list.begin(), list.end());
    return options;
}

trace::Trace open_trace(const Arguments& arguments) {
    return open_trace(std::filesystem::path(arguments.value("TRACE").value_or(kDefaultTrace)));
}

trace::Trace open_trace(const std::filesystem::path& folder) { return reading::open_trace(folder, warn); }

analysis::Filter parse_filter(const Arguments& arguments) {
    std::vector<std::string> processes = arguments.values("--process");
    for (const std::string& rank : arguments.values("--rank")) {
        const uint64_t number = *parse_option({{{"--rank", {rank}}}}, "--rank", parse_count);
        processes.push_back(analysis::rank_pattern(static_cast<int>(std::min<uint64_t>(number, INT32_MAX))));
    }
    std::vector<analysis::ValueCondition> where;
    for (const std::string& text : arguments.values("--where"))
        where.push_back(analysis::ValueCondition::parse(text));
    return {.only = arguments.values("--only"),
            .skip = arguments.values("--skip"),
            .under = arguments.values("--under"),
            .kinds = parse_option(arguments, "--kinds", trace::parse_kinds),
            .threads = arguments.values("--thread"),
            .processes = std::move(processes),
            .from = parse_option(arguments, "--from", parse_time),
            .to = parse_option(arguments, "--to", parse_time),
            .min_duration = parse_option(arguments, "--min-duration", parse_time).value_or(0),
            .where = std::move(where)};
}

std::optional<trace::Nanos> parse_time_option(const Arguments& arguments, std::string_view name) {
    return parse_option(arguments, name, parse_time);
}

std::optional<double> parse_percent_option(const Arguments& arguments, std::string_view name) {
    return parse_option(arguments, name, parse_percent);
}

std::optional<uint64_t> parse_count_option(const Arguments& arguments, std::string_view name) {
    return parse_option(arguments, name, parse_count);
}

Format parse_format(const Arguments& arguments) {
    const std::optional<std::string> name = arguments.value("--format");
    return name == "csv" ? Format::kCsv : name == "json" ? Format::kJson : Format::kTable;
}

uint64_t parse_limit(const Arguments& arguments, uint64_t otherwise) {
    const uint64_t limit = parse_option(arguments, "--limit", parse_count).value_or(otherwise);
    return limit == 0 ? UINT64_MAX : limit;
}

uint64_t parse_row_limit(const Arguments& arguments, uint64_t table_rows) {
    return parse_limit(arguments, parse_format(arguments) == Format::kTable ? table_rows : 0);
}

std::optional<uint32_t> parse_depth(const Arguments& arguments) {
    const std::optional<uint64_t> depth = parse_option(arguments, "--depth", parse_count);
    if (!depth) return std::nullopt;
    return *depth == 0 ? UINT32_MAX : std::min<uint64_t>(*depth, UINT32_MAX);
}

std::string output_path(const Arguments& arguments, const trace::Trace& trace,
                        const trace::ProcessInfo* about) {
    const std::string given = arguments.value("--output").value_or("-");
    PathSubject subject;
    if (!trace.processes.empty()) {
        const trace::ProcessInfo& first = about != nullptr ? *about : trace.processes.front();
        subject = {first.pid, first.parent_pid, first.command, trace.files[first.file].recording.host};
        if (about != nullptr && about->rank) subject.job = {"", *about->rank, about->ranks.value_or(0)};
    }
    // A trace may come from anywhere, and must not choose the folder.
    std::ranges::replace(subject.host, '/', '_');
    std::string path = expand_placeholders(given, subject);
    std::error_code ignored;  // opening the file says what is wrong
    for (const trace::TraceFile& file : trace.files)
        if (std::filesystem::equivalent(file.path, path, ignored))
            throw UsageError("-o {} would overwrite the trace", path);
    return path;
}

bool writes_to_file(const Arguments& arguments) { return arguments.value("--output").value_or("-") != "-"; }

bool has_timed_calls(const trace::Trace& trace) {
    return std::ranges::any_of(trace.tracks, [](const trace::TrackInfo& track) {
        return !track.is_background() && (track.calls > 0 || track.summed_until);
    });
}

std::vector<const trace::Name*> removed_names(const trace::Trace& trace) {
    std::vector<const trace::Name*> names;
    for (const trace::Name& name : trace.names)
        if (name.removed) names.push_back(&name);
    std::ranges::stable_sort(names, {}, &trace::Name::removed);
    return names;
}

bool is_partial(const trace::Trace& trace) {
    return std::ranges::any_of(trace.gaps, &trace::Gap::is_chosen) || !removed_names(trace).empty();
}

void explain_nothing(const analysis::Selection& selection) {
    const analysis::Filter& filter = selection.filter();
    const trace::Trace& trace = selection.trace();
    const bool has_no_calls = filter.is_empty() || !has_timed_calls(trace);
    if (has_no_calls && analysis::has_samples(selection)) {
        tell(
            fmt::format("{} has only samples, which `luge stats` and `luge tree` show", trace.path.string()));
        return;
    }
    if (has_no_calls) {
        tell(
            fmt::format("{} has no timed calls and no samples; the run may have been too short, and `luge "
                        "info` says what was traced",
                        trace.path.string()));
        return;
    }
    std::vector<std::string> remedies;
    if (filter.min_duration > 0) remedies.emplace_back("lower --min-duration");
    if (filter.from || filter.to) {
        remedies.push_back(
            fmt::format("widen --from and --to (the trace lasts {})", format_duration(trace.end)));
    }
    if (filter.chooses_names() || !filter.under.empty()) remedies.emplace_back("choose other names");
    if (!filter.where.empty()) remedies.emplace_back("choose other values (`luge stats --by` lists them)");
    if (filter.chooses_tracks()) remedies.emplace_back("choose other threads");
    if (counted_calls_remark(selection))
        remedies.emplace_back("record with --all, since some calls were only counted");
    throw Error("no timed call passes the filter: {}", fmt::join(remedies, ", or "));
}

std::optional<std::string> counted_calls_remark(const analysis::Selection& selection) {
    // Under a budget, only the calls that were in flight when their probes were removed are counted.
    if (!removed_names(selection.trace()).empty()) return std::nullopt;
    const std::vector<uint64_t> counted = selection.counted_calls();
    const uint64_t calls = std::accumulate(counted.begin(), counted.end(), uint64_t{0});
    if (calls == 0) return std::nullopt;
    const size_t functions = counted.size() - std::ranges::count(counted, 0);
    return fmt::format(
        "{}{} of {} only counted, so they are not on the timeline; `luge record --all` times them",
        selection.filter().looks_at_calls() ? "up to " : "", format_count(calls, "call"),
        format_count(functions, "tiny function") + (calls == 1 ? " was" : " were"));
}

void print_remarks(Output& output, Format format, const std::vector<std::string>& remarks) {
    if (format == Format::kTable && !remarks.empty()) output.write("\n");
    for (std::string remark : remarks) {
        if (format == Format::kTable) {
            remark[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(remark[0])));
            print_paragraph(output, remark + ".", Style::kFaint);
        } else {
            output.flush();
            tell(remark);
        }
    }
    output.flush();
}

void warn_about(const analysis::Selection& selection) {
    constexpr size_t kMostGaps = 3;
    const trace::Trace& trace = selection.trace();
    trace::KilledProcesses killed;
    for (const trace::ProcessInfo& process : trace.processes) killed.add_if_killed(process);
    if (const std::string text = killed.text(); !text.empty()) tell(text);
    std::set<std::string_view> seen;
    for (const trace::Gap& gap : trace.gaps)
        if (!gap.is_chosen && !gap.cuts_recording && seen.insert(gap.what).second && seen.size() <= kMostGaps)
            tell(gap.what);
    if (seen.size() > kMostGaps)
        tell("`luge info` lists " + format_count(seen.size() - kMostGaps, "more gap"));
    warn_briefly_about(selection);
}

void warn_briefly_about(const analysis::Selection& selection) {
    for (const std::string& warning : selection.warnings()) warn(warning);
    const trace::Trace& trace = selection.trace();
    if (trace.is_overwritten())
        tell("counts and times cover only the flight recorder's window, since older events were overwritten");
    std::set<std::string_view> limits;
    for (const trace::Gap& gap : trace.gaps)
        if (gap.is_chosen && limits.insert(gap.what).second) tell(gap.what);
    if (const size_t removed = removed_names(trace).size(); removed > 0) {
        tell(
            fmt::format("--overhead took the probes out of {}, whose calls are lower bounds; `luge "
                        "info` lists them",
                        format_count(removed, "function")));
    }
    std::vector<std::string> defects = trace.defects();
    const std::string_view verdict = defects.empty() ? "has gaps" : "is not complete";
    if (trace.lost_events() > 0) defects.push_back("it lost " + format_count(trace.lost_events(), "event"));
    if (defects.empty()) return;
    warn(fmt::format("{} {}: {}; showing what is sound", trace.path.string(), verdict,
                     fmt::join(defects, "; ")));
}

Json end_json(const trace::ProcessEnd& end) {
    Json::Members members = {{"how", trace::how_name(end.how)}};
    if (end.code) members.emplace_back("code", end.code);
    if (end.signal) members.emplace_back("signal", trace::signal_name(*end.signal));
    return Json::object(members);
}

JsonReport::JsonReport(Output& output) : output_(output) {
    output_.print(R"({{"schema_version": {}, "rows": [)", kSchemaVersion);
}

void JsonReport::add(const Json::Members& row) {
    output_.print("{}\n  {}", std::exchange(is_empty_, false) ? "" : ",", Json::object(row).text());
}

void JsonReport::finish(const trace::Trace& trace, Json::Members more) {
    if (trace.is_overwritten()) more.emplace_back("overwritten", true);
    if (is_partial(trace)) more.emplace_back("partial", true);
    finish(trace.complete(), more);
}

void JsonReport::finish(bool is_complete, const Json::Members& more) {
    output_.write("\n]");
    for (const auto& [name, value] : more) output_.print(R"(, "{}": {})", name, value.text());
    output_.print(", \"complete\": {}}}\n", is_complete);
}

}  // namespace luge::cli
