// `luge snapshot`: saves what a running recording holds, as a finished trace.
#include "cli/snapshot.h"

#include <charconv>

#include "cli/commands.h"
#include "cli/messages.h"
#include "reading/salvaged_folder.h"
#include "recorder/flight/snapshot_request.h"
#include "recorder/flight/snapshot_saver.h"
#include "support/error.h"
#include "support/placeholders.h"
#include "support/units.h"
#include "trace/folder.h"

namespace luge::cli {
namespace {

namespace fs = std::filesystem;

// Not luge.trace, where the recording itself is as a rule.
constexpr const char* kDefaultSnapshot = "snapshot.trace";
constexpr const char* kDefaultTimeout = "10s";

int parse_pid(const std::string& text) {
    int pid = 0;
    auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), pid);
    if (error != std::errc() || end != text.data() + text.size() || pid <= 0)
        throw UsageError(
            "'{}' is not a process id: give that of `luge record` or of a program that it traces", text);
    return pid;
}

// The rules of -o would move or remove the running recording, or make its folder something other than a
// trace.
void check_apart(const fs::path& folder, const fs::path& recording) {
    std::error_code ignored;
    fs::path real = fs::weakly_canonical(fs::absolute(folder), ignored);
    if (!real.has_filename()) real = real.parent_path();
    const bool is_inside = (real.string() + "/").starts_with(recording.string() + "/");
    if (is_inside || (fs::exists(real, ignored) && real.string() + ".old" == recording)) {
        throw Error(
            "a snapshot in {} would disturb the running recording in {}: choose another folder with -o",
            folder.string(), recording.string());
    }
}

int run(const Arguments& arguments) {
    const int pid = parse_pid(arguments.value("PID").value_or(""));
    const std::chrono::nanoseconds timeout(
        parse_duration(arguments.value("--timeout").value_or(kDefaultTimeout)));
    const std::string folder =
        expand_placeholders(arguments.value("--output").value_or(kDefaultSnapshot), {pid});
    const auto [file, time] = take_snapshot(pid, folder, timeout);
    if (!arguments.has("--quiet")) {
        tell(fmt::format("{} in {}, up to {} into the run", format_size(fs::file_size(file)), folder,
                         format_duration(time)));
        tell("next: " + shell_words(std::vector<std::string>{"luge", "stats", folder}));
    }
    return 0;
}

}  // namespace

TakenSnapshot take_snapshot(int pid, const std::string& folder, std::chrono::nanoseconds timeout) {
    const recorder::RunningRecorder recorder(pid);
    check_apart(folder, recorder.trace_file().parent_path());
    const trace::FilePrefix recorded = recorder.ask(timeout);
    reading::salvage_if_trace(folder, warn);
    const fs::path file = trace::start_trace_folder(folder);
    recorder::SnapshotSaver().save(recorded, file);
    return {file, recorded.time};
}

Command snapshot_command() {
    return {
        .name = "snapshot",
        .summary = "Save a running flight recorder's window",
        .operands = {{"PID", "The process id of `luge record`, or of a program that it traces", true}},
        .options = {{"--output", "TRACE",
                     fmt::format("Where to write ({}); an earlier trace becomes TRACE.old", kDefaultSnapshot),
                     'o'},
                    {"--timeout", "DURATION",
                     fmt::format("How long to wait for the recorder ({})", kDefaultTimeout)},
                    {"--quiet", "", "No closing summary", 'q'}},
        .examples = {"luge record --last 64M -- ./server &", "luge snapshot $! -o now.trace"},
        .run = run};
}

}  // namespace luge::cli
