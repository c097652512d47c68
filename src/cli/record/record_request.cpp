#include "cli/record/record_request.h"

#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/record/flight_options.h"
#include "cli/record/record_summary.h"
#include "reading/salvaged_folder.h"
#include "recorder/launch/launch.h"
#include "recorder/modules/adapters.h"
#include "recorder/salvage/salvage.h"
#include "support/ascii.h"
#include "support/units.h"
#include "trace/folder.h"

namespace luge::cli {
namespace {

std::optional<recorder::HeapOptions> heap_options_of(const Arguments& arguments) {
    constexpr uint64_t kLongestInterval = 1 << 30;
    if (!arguments.has("--heap") && !arguments.has("--heap-sample") && !arguments.has("--allocator"))
        return std::nullopt;
    recorder::HeapOptions heap;
    for (const std::string& text : arguments.values("--allocator"))
        heap.allocators.push_back(recorder::parse_allocator_spec(text));
    if (const std::optional<std::string> text = arguments.value("--heap-sample")) {
        const uint64_t bytes = parse_size(*text);
        if (bytes == 0 || bytes > kLongestInterval)
            throw UsageError("--heap-sample takes the bytes between two samples, from 1 to 1G, and not '{}'",
                             *text);
        heap.interval = bytes;
    }
    return heap;
}

recorder::Selection selection_of(const Arguments& arguments) {
    std::vector<recorder::ArgumentSpec> specs;
    for (const std::string& text : arguments.values("--args"))
        specs.push_back(recorder::parse_argument_spec(text));
    const std::optional<std::string> kinds = arguments.value("--kinds");
    return {.only = arguments.values("--only"),
            .skip = arguments.values("--skip"),
            .modules = arguments.values("--module"),
            .skip_modules = arguments.values("--skip-module"),
            .sources = arguments.values("--source"),
            .skip_sources = arguments.values("--skip-source"),
            .timed = arguments.values("--time"),
            .inside = arguments.values("--inside"),
            .library_calls = arguments.values("--library-calls"),
            .arguments = std::move(specs),
            .min_size = parse_size(arguments.value("--min-size").value_or("0")),
            .kinds = kinds ? trace::parse_kinds(*kinds) : recorder::default_kinds(),
            .adapter_folder = recorder::library_folder() / "luge",
            .heap = heap_options_of(arguments)};
}

// Samples give functions their time, so there are none by default where functions are not recorded.
std::optional<int64_t> sample_period_of(const Arguments& arguments) {
    constexpr uint64_t kMostSamples = 10'000;
    const std::optional<std::string> text = arguments.value("--sample");
    const std::optional<std::string> kinds = arguments.value("--kinds");
    auto has = [&](trace::Kind kind) { return trace::parse_kinds(*kinds).test(static_cast<size_t>(kind)); };
    const bool is_off = lower_case(text.value_or("")) == "off";
    if (is_off && arguments.has("--events"))
        throw UsageError("--events are attributed by samples: leave out --sample off");
    if (is_off || (!text && kinds && !arguments.has("--events") && !has(trace::Kind::kFunction) &&
                   !has(trace::Kind::kSample)))
        return std::nullopt;
    if (!text) return 0;
    const double rate = parse_rate(*text).value_or(0);
    if (rate < 1 || rate > kMostSamples)
        throw UsageError("--sample takes the samples a second, from 1 to {}, or `off`, and not '{}'",
                         format_count(kMostSamples), *text);
    return static_cast<int64_t>(1'000'000'000 / rate);
}

// The options that shaped the recording, for the trace to remember.
std::vector<std::string> own_command(const Arguments& arguments) {
    std::vector<std::string> words = {"luge", "record"};
    for (const Option& option : record_command().options) {
        for (const std::string& value : arguments.values(option.name)) {
            words.push_back(option.name);
            if (!option.value.empty()) words.push_back(value);
        }
    }
    if (!arguments.program.empty()) words.emplace_back("--");
    words.insert(words.end(), arguments.program.begin(), arguments.program.end());
    return words;
}

std::optional<double> budget_of(const Arguments& arguments) {
    const std::optional<double> percent = parse_percent_option(arguments, "--overhead");
    if (percent == 0) throw UsageError("--overhead 0 would allow no call: give a percentage such as 5");
    if (percent && arguments.has("--all"))
        throw UsageError("--all times every call, and --overhead takes probes out: choose one of them");
    return percent ? std::optional(*percent / 100) : std::nullopt;
}

std::vector<int> pids_of(const Arguments& arguments) {
    if (arguments.has("--pid") && !arguments.program.empty())
        throw UsageError("--pid attaches to a running process: leave out '{}', or --pid",
                         arguments.program.front());
    return parse_pids(arguments.values("--pid"));
}

// An adapter must see its library start, so it cannot record a process that is already running.
void leave_out_adapters(const Arguments& arguments, trace::KindSet& kinds) {
    const bool is_listed = lower_case(arguments.value("--kinds").value_or("all")) != "all";
    for (const recorder::Adapter& adapter : recorder::all_adapters()) {
        const auto kind = static_cast<size_t>(adapter.kind);
        if (adapter.kind == trace::Kind::kPhase) continue;
        if (is_listed && kinds[kind])
            throw UsageError("--pid cannot record the kind `{}`: start the program with `luge record`",
                             trace::kind_name(adapter.kind));
        kinds.reset(kind);
    }
}

// What the options leave out, as the reading commands will say it.
std::vector<std::string> limits_of(const RecordRequest& request) {
    const recorder::RecorderOptions& options = request.options;
    std::vector<std::string> limits;
    if (!request.pids.empty())
        limits.emplace_back("the trace covers only the time for which Luge was attached");
    if (options.delay > 0)
        limits.push_back(fmt::format("the trace leaves out the first {}", format_duration(options.delay)));
    if (options.scope.needs_root)
        limits.push_back(fmt::format("the trace has only the calls inside '{}'",
                                     fmt::join(options.selection.inside, "' and '")));
    if (options.scope.depth != UINT32_MAX)
        limits.push_back(fmt::format("the trace has only the calls down to depth {}", options.scope.depth));
    return limits;
}

}  // namespace

RecordRequest::RecordRequest(const Arguments& arguments)
    : options{.luge_command = own_command(arguments),
              .selection = selection_of(arguments),
              .demote = !arguments.has("--all"),
              .budget = budget_of(arguments),
              .scope = {arguments.has("--inside"), parse_depth(arguments).value_or(UINT32_MAX)},
              .delay = parse_time_option(arguments, "--delay").value_or(0),
              .sample_period_ns = sample_period_of(arguments)},
      pids(pids_of(arguments)),
      duration(parse_time_option(arguments, "--duration")),
      output(arguments.value("--output").value_or(kDefaultTrace)),
      is_quiet(arguments.has("--quiet")) {
    const bool attaches = !pids.empty();
    if (!attaches && arguments.program.empty())
        throw UsageError("name the program to trace, as in `luge record -- ls -l`");
    if (!attaches && arguments.has("--ignore-seccomp"))
        throw UsageError("--ignore-seccomp has no effect without --pid");
    if (const std::optional<std::string> mode = arguments.value("--descendants")) {
        if (attaches) throw UsageError("--descendants has no effect with --pid");
        if (mode != "background") descendants = mode == "wait" ? Descendants::kWait : Descendants::kCut;
    }
    if (duration == 0) throw UsageError("--duration 0 would record nothing: give a time such as 10s");
    parse_flight_options(arguments, options);
    options.events = recorder::choose_events(arguments.values("--events"));
    recorder::Selection& selection = options.selection;
    auto require_kind = [&](const char* option, trace::Kind kind) {
        if (arguments.has(option) && !selection.kinds.test(static_cast<size_t>(kind)))
            throw UsageError("{} needs `{}` among the --kinds", option, trace::kind_name(kind));
    };
    require_kind("--library-calls", trace::Kind::kLibrary);
    require_kind("--inside", trace::Kind::kFunction);
    if (attaches) leave_out_adapters(arguments, selection.kinds);
    selection.is_demotable = !options.budget;
    selection.is_running = attaches;
    selection.is_removable = attaches || duration || options.budget;
    options.limits = limits_of(*this);
    if (!is_quiet) {
        options.on_long_planning = [](const std::string& module) {
            tell(fmt::format("planning probes, now for {}; plans are cached, so later runs start sooner",
                             module));
        };
    }
}

void RecordRequest::prepare_folder(const PathSubject& subject) {
    output = expand_placeholders(output, subject);
    auto clean_up = [&] {
        reading::salvage_if_trace(output, warn);
        recorder::remove_orphaned_channels();
    };
    if (!options.job) clean_up();
    options.file = options.job ? trace::join_trace_folder(output, *options.job, clean_up)
                               : trace::start_trace_folder(output, started);
}

std::chrono::steady_clock::time_point RecordRequest::deadline() const {
    return duration ? std::chrono::steady_clock::now() + std::chrono::nanoseconds(options.delay + *duration)
                    : std::chrono::steady_clock::time_point::max();
}

void RecordRequest::report(recorder::Summary summary, const std::string& outcome) const {
    // Of a job's ranks, the first prints the summary, and the others only if they have failed.
    const bool speaks = !options.job || options.job->rank == 0;
    const trace::ProcessEnd& end = summary.program.end;
    const bool has_failed = end.how != trace::ProcessEnd::How::kRunning && end.code != 0 &&
                            end.signal != SIGTERM && end.signal != SIGKILL;
    const std::string folder = folder_of(summary);
    if (speaks && folder != output)
        tell(fmt::format("another run has taken {}, so this one's trace is {}", output, folder));
    if (!is_quiet && (speaks || has_failed)) print_summary(summary, folder, outcome);
    if (!speaks) summary.unmatched_filters.clear();
    print_warnings(summary);
}

void RecordRequest::report_program(const recorder::Summary& summary) const {
    if (!is_quiet) print_program(summary);
    print_warnings(summary);
}

std::string RecordRequest::folder_of(const recorder::Summary& summary) const {
    std::error_code ignored;
    const std::filesystem::path actual = summary.file.value_or("").parent_path();
    return actual.empty() || std::filesystem::equivalent(actual, output, ignored) ? output : actual.string();
}

}  // namespace luge::cli
