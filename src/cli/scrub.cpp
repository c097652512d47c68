// `luge scrub`: writes a copy of a trace that can be handed to others.
#include <algorithm>

#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "formats/staging.h"
#include "reading/salvaged_folder.h"
#include "support/error.h"
#include "support/placeholders.h"
#include "support/units.h"
#include "trace/folder.h"
#include "trace/scrubbed_copy.h"

namespace luge::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDefaultCopy = "scrubbed.trace";

// Without a slash at the end.
std::string real_path(const fs::path& path) {
    const fs::path real = fs::weakly_canonical(fs::absolute(path));
    return real.has_filename() ? real : real.parent_path();
}

// The rules of -o would move or remove the original, or make its folder something other than a trace.
void check_apart(const fs::path& folder, const fs::path& original) {
    const std::string copy = real_path(folder);
    const std::string source = real_path(original) + "/";
    if (source.starts_with(copy + "/") || (copy + "/").starts_with(source) ||
        (source.starts_with(copy + ".old/") && fs::exists(copy))) {
        throw UsageError("a copy in {} would disturb the trace in {}: choose another folder with -o",
                         folder.string(), original.string());
    }
}

int run(const Arguments& arguments) {
    const fs::path original = arguments.value("TRACE").value_or(kDefaultTrace);
    const std::string given = arguments.value("--output").value_or(kDefaultCopy);
    if (given.empty() || given == "-") throw UsageError("a trace is a folder: name one with -o");
    const std::vector<fs::path> files = trace::trace_files(reading::salvage_trace(original, warn));
    const trace::Trace trace(original, files, {});
    const std::string folder =
        expand_placeholders(given, {.pid = trace.processes.empty() ? 0 : trace.processes[0].pid});
    check_apart(folder, original);

    const formats::Staging staging(formats::path_for_staging(folder));
    const std::vector<fs::path> names = trace::write_scrubbed_copy(files, staging.folder());
    const uint64_t bytes = staging.bytes();
    const fs::path empty_file = trace::start_trace_folder(folder);
    const fs::path destination = empty_file.parent_path();
    for (const fs::path& name : names) staging.move_out(name, destination / name);
    if (std::ranges::count(names, empty_file.filename()) == 0) fs::remove(empty_file);
    tell(fmt::format(
        "wrote {} ({}); it keeps the names of programs, functions, phases and threads, and all numbers",
        destination.string(), format_size(bytes)));
    return 0;
}

}  // namespace

Command scrub_command() {
    return {.name = "scrub",
            .summary = "Copy a trace without command lines, paths, peers, hosts and text values",
            .operands = {trace_operand()},
            .options = {{"--output", "TRACE",
                         fmt::format("Where to write ({}); an earlier trace becomes TRACE.old", kDefaultCopy),
                         'o'}},
            .examples = {"luge scrub", "luge scrub server.trace -o for-the-vendor.trace"},
            .run = run};
}

}  // namespace luge::cli
