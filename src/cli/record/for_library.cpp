#include "cli/record/for_library.h"

#include <fcntl.h>
#include <unistd.h>

#include "cli/messages.h"
#include "cli/snapshot.h"
#include "formats/exporters.h"
#include "reading/salvaged_folder.h"
#include "recorder/launch/launch.h"
#include "recorder/launch/program_monitor.h"
#include "recorder/salvage/salvage.h"
#include "recorder/session/recorder.h"
#include "support/placeholders.h"
#include "trace/folder.h"

namespace luge::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestAnswer = 4000;

// The program's streams must close when it closes them, and its terminal's signals are not for the recorder.
void leave_program() {
    setsid();
    close_range(STDERR_FILENO + 1, ~0U, 0);
    const int null = open("/dev/null", O_RDWR);
    for (int stream : {STDIN_FILENO, STDERR_FILENO}) dup2(null, stream);
    if (null > STDERR_FILENO) close(null);
    recorder::allow_many_files();
}

void answer(char sign, std::string_view text) {
    const File pipe(dup(STDOUT_FILENO));
    dup2(STDIN_FILENO, STDOUT_FILENO);
    std::ignore = pipe.write(fmt::format("{}{}{}", sign, text.substr(0, kLongestAnswer), '\0'));
}

fs::path start_trace(const fs::path& folder) {
    reading::salvage_if_trace(folder, warn);
    return fs::absolute(trace::start_trace_folder(folder));
}

// ppamltracer finds out only when it closes that it cannot write. Until then the trace lies beside BASE, or
// else among the temporary files.
fs::path start_trace_for(const fs::path& base) {
    const fs::path beside = fs::absolute(fs::path(base) += ".luge.trace");
    std::error_code ignored;
    if (access(beside.parent_path().c_str(), W_OK | X_OK) == 0 && !fs::exists(beside, ignored))
        return start_trace(beside);
    return start_trace(fs::temp_directory_path() / fmt::format("luge-{}.trace", getpid()));
}

void write_otf(const fs::path& file, const std::string& base) {
    const fs::path folder = file.parent_path();
    try {
        formats::write_ppamltracer_otf(trace::Trace(folder), base);
    } catch (const Error& error) {
        throw Error("{}; the trace is kept in {}", error.what(), folder.string());
    }
    fs::remove(file);
    fs::remove(folder);
}

void record(const recorder::ProgramMonitor& program, int pid, const fs::path& file,
            const std::optional<std::string>& otf_base) {
    recorder::Recorder recorder({.file = file,
                                 .luge_command = {"luge_tracer_open"},
                                 .selection = {.only_exit_hooks = true},
                                 .demote = false});
    answer('+', recorder.channel().path().string());
    std::optional<std::string> failure;
    try {
        recorder.begin(pid, program.command());
        failure = recorder.record([&] { return program.check(recorder.channel()); }).write_failure;
        if (otf_base && !failure) write_otf(file, *otf_base);
    } catch (const std::exception& error) {
        failure = error.what();
    }
    recorder.channel().give_verdict(failure);
}

void serve(const std::string& task, const std::string& given_path, int pid, int recorder_pid) {
    const recorder::ProgramMonitor program(pid);
    if (task == "ppaml") return record(program, pid, start_trace_for(given_path), fs::absolute(given_path));
    const std::string path = expand_placeholders(given_path, {pid, program.parent_pid(), program.command()});
    if (task == "snapshot") {
        take_snapshot(recorder_pid, path);
        return answer('+', "");
    }
    recorder::remove_orphaned_channels();
    record(program, pid, start_trace(path), std::nullopt);
}

}  // namespace

int serve_library(std::span<const std::string, kLibraryWords> words) {
    leave_program();
    try {
        serve(words[0], words[1], std::stoi(words[2]), std::stoi(words[3]));
        return 0;
    } catch (const std::exception& error) {
        // The remedies are written for the command line.
        std::string cause = error.what();
        if (constexpr std::string_view kOption = " with -o"; cause.ends_with(kOption))
            cause.resize(cause.size() - kOption.size());
        answer('-', cause);
        return 1;
    }
}

}  // namespace luge::cli
