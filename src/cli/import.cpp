// `luge import`: makes a trace of another tool's.
#include "cli/commands.h"
#include "cli/messages.h"
#include "formats/importers.h"
#include "formats/staging.h"
#include "support/error.h"
#include "support/placeholders.h"
#include "support/units.h"
#include "trace/folder.h"
#include "trace/trace.h"

namespace luge::cli {
namespace {

// The placeholders are about the source's first program.
std::string folder_for(const std::string& given, const trace::Trace& trace) {
    if (trace.processes.empty()) return expand_placeholders(given, {});
    return expand_placeholders(given, {.pid = trace.processes[0].pid, .command = trace.processes[0].command});
}

int run(const Arguments& arguments) {
    const std::string given = arguments.value("--output").value_or(kDefaultTrace);
    if (given.empty() || given == "-") throw UsageError("a trace is a folder: name one with -o");
    const std::vector<std::string> files = arguments.values("FILE");
    std::vector<std::string> command = {"luge", "import"};
    command.insert(command.end(), files.begin(), files.end());
    const formats::ImportOptions options{.source = files[0],
                                         .more_sources = {files.begin() + 1, files.end()},
                                         .binaries = arguments.values("--binary"),
                                         .recording = {.luge_version = LUGE_VERSION, .command = command}};
    const formats::Staging staging(formats::path_for_staging(given));
    const std::string name = fmt::format("imported{}", trace::kFileSuffix);
    formats::import_trace(options, staging.folder() / name);

    const trace::Trace trace(staging.folder());
    const std::string folder = folder_for(given, trace);
    staging.move_out(name, trace::start_trace_folder(folder));
    uint64_t calls = 0;
    for (const trace::TrackInfo& track : trace.tracks) calls += track.calls;
    tell(fmt::format("wrote {} of {} to {}; see them with `luge stats {}`", format_count(calls, "call"),
                     format_count(trace.tracks.size(), "thread"), folder, shell_words({&folder, 1})));
    for (const trace::Gap& gap : trace.gaps) warn(gap.what);
    return 0;
}

}  // namespace

Command import_command() {
    return {.name = "import",
            .summary = "Make a trace of an XRay log, of rocpd databases, or of an OTF or OTF2 trace",
            .operands = {{"FILE",
                          "An XRay log, the .otf or .otf2 file of a trace, or any number of rocpd databases",
                          true, true}},
            .options = {{"--output", "TRACE", fmt::format("The folder to write (default: {})", kDefaultTrace),
                         'o'},
                        {.name = "--binary",
                         .value = "FILE",
                         .help = "For the names in an XRay log: its program, and then any libraries of "
                                 "-fxray-shared in the order in which they started",
                         .repeatable = true}},
            .examples = {"luge import xray-log.app.Xk3Zq1 --binary ./app", "luge import node01/*_results.db",
                         "luge import scorep-run/traces.otf2 -o run.trace"},
            .run = run};
}

}  // namespace luge::cli
