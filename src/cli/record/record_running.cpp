// `luge record --pid`: attaches to a process, and leaves it as it was.
#include <fmt/core.h>

#include <csignal>

#include "cli/messages.h"
#include "cli/record/record_request.h"
#include "recorder/attach/attachment.h"
#include "recorder/launch/launch.h"
#include "recorder/launch/program_watch.h"
#include "support/units.h"

namespace luge::cli {
namespace {

// Takes the signals that would end Luge as the wish to detach. Make it before any thread.
class Interruption {
public:
    Interruption() {
        sigemptyset(&signals_);
        for (int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
            struct sigaction action {};
            // As under nohup.
            if (signal != SIGHUP ||
                (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN))
                sigaddset(&signals_, signal);
        }
        // A stopped recorder would hold the process up.
        sigset_t blocked = signals_;
        for (int signal : {SIGTSTP, SIGTTIN, SIGTTOU, SIGPIPE}) sigaddset(&blocked, signal);
        pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    }

    bool has_come() const {
        const timespec at_once{};
        return sigtimedwait(&signals_, nullptr, &at_once) > 0;
    }

private:
    sigset_t signals_{};
};

recorder::Summary record(const RecordRequest& request, recorder::Attachment& attachment,
                         const recorder::ProgramWatch& program, const Interruption& interruption) {
    recorder::Recorder recorder(request.options);
    recorder.begin(*request.pid, program.command());
    attachment.start(recorder);
    if (!request.is_quiet)
        tell(fmt::format("attached to process {}{}", *request.pid,
                         request.duration ? "" : "; Ctrl-C detaches"));
    const auto deadline = request.deadline();
    return recorder.record([&]() -> std::optional<recorder::ProgramEnd> {
        if (const std::optional<recorder::ProgramEnd> end = program.end()) return end;
        if (std::chrono::steady_clock::now() < deadline && !interruption.has_come()) return std::nullopt;
        recorder.stop_polling();
        attachment.stop();
        return recorder::ProgramEnd{.runs_on = true};
    });
}

}  // namespace

int record_running(RecordRequest request, bool ignores_seccomp) {
    const int pid = request.options.observed_pid = *request.pid;
    const Interruption interruption;
    recorder::allow_many_files();
    recorder::Attachment attachment(pid, ignores_seccomp);
    const recorder::ProgramWatch program(pid);
    request.prepare_folder({pid, program.parent_pid(), program.command()});

    recorder::Summary summary;
    try {
        summary = record(request, attachment, program, interruption);
    } catch (const Error&) {
        attachment.clean_up({});
        throw;
    }
    const std::vector<std::string> failures = attachment.clean_up(summary);
    std::string outcome;
    if (summary.program.end.how == trace::ProcessEnd::How::kRunning)
        outcome = fmt::format("was traced for {} and left running", format_duration(summary.duration));
    request.report(std::move(summary), outcome);
    for (const std::string& failure : failures) warn(failure);
    return 0;
}

}  // namespace luge::cli
