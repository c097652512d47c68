// luge record: runs a program and traces it and its children.
#include <fmt/core.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/flight_options.h"
#include "cli/messages.h"
#include "cli/record_summary.h"
#include "cli/salvaging.h"
#include "recorder/launch.h"
#include "recorder/program_check.h"
#include "recorder/recorder.h"
#include "recorder/salvage.h"
#include "support/placeholders.h"
#include "support/units.h"
#include "trace/folder.h"

namespace luge::cli {
namespace {

constexpr int kOwnFailure = 125;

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
            .library_calls = arguments.values("--library-calls"),
            .arguments = std::move(specs),
            .min_size = parse_size(arguments.value("--min-size").value_or("0")),
            .kinds = kinds ? trace::parse_kinds(*kinds) : recorder::default_kinds(),
            .adapter_folder = recorder::library_folder() / "luge"};
}

// 0 for no samples.
int64_t sample_period_of(const Arguments& arguments) {
    constexpr uint64_t kMostSamples = 10'000;
    const std::optional<std::string> text = arguments.value("--sample");
    if (!text) return 0;
    const uint64_t rate =
        text->find_first_not_of("0123456789,") == std::string::npos ? parse_count(*text) : 0;
    if (rate == 0 || rate > kMostSamples)
        throw UsageError("--sample takes the samples a second, from 1 to {}, and not '{}'",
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
    words.emplace_back("--");
    words.insert(words.end(), arguments.program.begin(), arguments.program.end());
    return words;
}

std::filesystem::path prepare_folder(const std::string& folder, const std::optional<JobPlace>& job) {
    auto clean_up = [&] {
        salvage_if_trace(folder);
        recorder::remove_orphaned_channels();
    };
    if (job) return trace::join_trace_folder(folder, *job, clean_up);
    clean_up();
    return trace::start_trace_folder(folder);
}

// Of a job's ranks the first speaks for all, and the others only if they have failed.
bool deserves_summary(const recorder::Summary& summary, const std::optional<JobPlace>& job) {
    const trace::ProcessEnd& end = summary.program.end;
    return !job || job->rank == 0 || (end.code != 0 && end.signal != SIGTERM && end.signal != SIGKILL);
}

int record(const Arguments& arguments) {
    if (arguments.program.empty())
        throw UsageError("name the program to trace, as in `luge record -- ls -l`");
    recorder::RecorderOptions options{.luge_command = own_command(arguments),
                                      .selection = selection_of(arguments),
                                      .demote = !arguments.has("--all"),
                                      .sample_period_ns = sample_period_of(arguments)};
    parse_flight_options(arguments, options);
    if (!options.selection.library_calls.empty() &&
        !options.selection.kinds.test(static_cast<size_t>(trace::Kind::kLibrary)))
        throw UsageError("--library-calls needs `library` among the --kinds");
    recorder::Launch launch;
    const recorder::FoundProgram program =
        recorder::find_traceable_program(arguments.program.front(), options.sample_period_ns > 0);
    const int pid = options.observed_pid =
        launch.prepare({.program = program.path,
                        .command = arguments.program,
                        .runtime = program.takes_runtime ? recorder::find_runtime() : ""});
    const std::string folder = expand_placeholders(arguments.value("--output").value_or(kDefaultTrace),
                                                   {pid, getppid(), arguments.program});
    const std::optional<JobPlace> job = options.job = own_job_place();
    options.file = prepare_folder(folder, job);

    recorder::Summary summary;
    {
        recorder::Recorder recorder(std::move(options));
        if (!program.takes_runtime)
            recorder.add_gap(
                fmt::format("{} and what it starts were only sampled, since Luge cannot be loaded into it",
                            program.path.string()));
        launch.start(recorder.channel().path(), [&recorder] { recorder.channel().ring(); });
        summary = recorder.record(pid, arguments.program, [&launch] {
            const std::optional<int> status = launch.wait_status();
            return status ? std::optional(recorder::ProgramEnd{status}) : std::nullopt;
        });
        launch.wait();
    }
    // A later run may have made it TRACE.old meanwhile.
    std::error_code ignored;
    const std::filesystem::path place = summary.file.value_or("").parent_path();
    const bool has_moved = !place.empty() && !std::filesystem::equivalent(place, folder, ignored);
    if (!arguments.has("--quiet") && deserves_summary(summary, job))
        print_summary(summary, has_moved ? place.string() : folder);
    if (job && job->rank != 0) summary.unmatched_filters.clear();
    print_warnings(summary);
    return recorder::end_like(launch.wait_status().value_or(0));
}

int run(const Arguments& arguments) {
    try {
        return record(arguments);
    } catch (const recorder::CannotRun& error) {
        tell(error.what());
        return error.status;
    }
}

}  // namespace

Command record_command() {
    auto globs = [](const char* name, const char* help) {
        return Option{.name = name, .value = "GLOB", .help = help, .repeatable = true};
    };
    return {
        .name = "record",
        .summary = "Run a program, and trace it and its children",
        .options = {{"--output", "TRACE", "Where to write (luge.trace); an earlier run becomes TRACE.old",
                     'o'},
                    {"--all", "", "Time every call; by default hot, tiny functions are only counted"},
                    globs("--time", "Time every call of the functions of this name"),
                    {"--kinds", "LIST", "Record only these kinds (default: all but python)"},
                    globs("--only", "Trace only the functions of this name"),
                    globs("--skip", "Leave out the functions of this name"),
                    globs("--module", "Trace only this program or library, even the C library"),
                    globs("--skip-module", "Leave out this program or library"),
                    globs("--source", "Trace only the functions from this source file"),
                    globs("--skip-source", "Leave out the functions from this source file"),
                    {"--min-size", "BYTES", "Leave out the functions with less code than this"},
                    globs("--library-calls", "Also time these calls into untraced libraries"),
                    {"--args", "SPEC",
                     "Record arguments and results: GLOB, or GLOB@str,int->long without DWARF", 0, true},
                    {"--sample", "HZ", "Also sample call stacks, this often a second"},
                    {"--last", "SIZE|DURATION",
                     "Flight recorder: keep only the newest events, as in 64M or 10s"},
                    {"--snapshot-if", "NAME>DURATION", "With --last: save the window when such a call ends",
                     0, true},
                    {"--max-snapshots", "N",
                     fmt::format("Keep the snapshots of the N slowest calls ({})", kDefaultSnapshots)},
                    {"--quiet", "", "No closing summary", 'q'}},
        .examples = {"luge record -- sqlite3 test.db 'select count(*) from t'",
                     "luge record --all --only 'parse*' -o parse.trace -- ./app input.txt",
                     "luge record --last 64M --snapshot-if 'handle_request>2ms' -- ./server"},
        .run = run,
        .takes_program = true,
        .failure_status = kOwnFailure,
        .usage_status = kOwnFailure,
    };
}

}  // namespace luge::cli
