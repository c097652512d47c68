// luge record: runs a program or attaches to one, and traces it and its children.
#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/record/flight_options.h"
#include "cli/record/options_file.h"
#include "cli/record/record_request.h"
#include "recorder/launch/program_check.h"

namespace luge::cli {
namespace {

constexpr int kOwnFailure = 125;

// The fault may lie in an option that the user has not typed.
RecordRequest request_for(const Arguments& arguments, const std::string& options_file) {
    try {
        return RecordRequest(arguments);
    } catch (const UsageError& error) {
        if (options_file.empty()) throw;
        throw UsageError("{} (options were also read from {})", error.what(), options_file);
    }
}

int run(const Arguments& typed) {
    const std::string file = options_file_of(typed);
    const Arguments arguments = file.empty() ? typed : with_options_from(file, record_command(), typed);
    try {
        RecordRequest request = request_for(arguments, file);
        return !request.pids.empty() ? record_running(std::move(request), arguments.has("--ignore-seccomp"))
                                     : record_launched(std::move(request), arguments.program);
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
        .summary = "Run a program or attach to one, and trace it and its children",
        .options =
            {{"--output", "TRACE", "Where to write (luge.trace); an earlier run becomes TRACE.old", 'o'},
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
             {"--args", "SPEC", "Record arguments and results: GLOB, or GLOB@str,int->long without DWARF", 0,
              true},
             {"--sample", "HZ|off", "Sample this often a second, with inlined functions"},
             {"--events", "LIST", "Attribute these performance events, as in cycles,page-faults", 0, true},
             {"--heap", "", "Also record every allocation and release, with its call path"},
             {"--heap-sample", "BYTES", "Like --heap, but sample a block every so many bytes, such as 512K"},
             {"--allocator", "SPEC", "With --heap: a function of your own, as in 'pool_get(_,size)'", 0,
              true},
             globs("--inside", "Trace only these functions and what they call"),
             {"--depth", "N", "Trace only N levels of calls, from the top or from --inside"},
             {"--overhead", "PERCENT", "Take out the dearest probes to keep the slowdown to this"},
             {"--pid", "PID", "Attach to these running processes and their descendants, as in 12,34", 0,
              true},
             {"--ignore-seccomp", "", "With --pid: attach even if the process has a seccomp filter"},
             {"--delay", "TIME", "Leave out this much of the start, such as 2s"},
             {"--duration", "TIME", "Stop tracing after this long; the program runs on"},
             {.name = "--descendants",
              .value = "MODE",
              .help = "How to record those that outlive the program",
              .choices = {"background", "wait", "cut"}},
             {"--profile-only", "", "Keep sums for each call path, and no timeline"},
             {"--last", "SIZE|DURATION", "Flight recorder: keep only the newest events, as in 64M or 10s"},
             {"--snapshot-if", "NAME>DURATION", "With --last: save the window when such a call ends", 0,
              true},
             {"--max-snapshots", "N",
              fmt::format("Keep the snapshots of the N slowest calls ({})", kDefaultSnapshots)},
             {kConfigOption, "FILE",
              fmt::format("Take default options from this file (default: ${})", kConfigVariable)},
             {"--quiet", "", "No closing summary", 'q'}},
        .examples = {"luge record -- sqlite3 test.db 'select count(*) from t'",
                     "luge record --all --only 'parse*' -o parse.trace -- ./app input.txt",
                     "luge record --last 64M --snapshot-if 'handle_request>2ms' -- ./server",
                     "luge record --pid 4242 --duration 10s --overhead 5"},
        .run = run,
        .takes_program = true,
        .failure_status = kOwnFailure,
        .usage_status = kOwnFailure,
    };
}

}  // namespace luge::cli
