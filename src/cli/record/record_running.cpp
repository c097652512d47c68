// `luge record --pid`: attaches to processes, and leaves them as they were.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <sstream>

#include "cli/messages.h"
#include "cli/record/record_request.h"
#include "recorder/attach/attached_processes.h"
#include "recorder/launch/launch.h"
#include "support/units.h"

namespace luge::cli {
namespace {

// Takes the signals that would end Luge as a request to detach. Construct it before any thread starts, so
// that all threads block them.
class Interruption {
public:
    Interruption() {
        sigemptyset(&signals_);
        for (int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
            struct sigaction action {};
            // SIGHUP stays ignored if it was, as under nohup.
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

recorder::Summary record(const RecordRequest& request, recorder::AttachedProcesses& processes,
                         const Interruption& interruption) {
    recorder::Recorder recorder(request.options);
    processes.start(recorder);
    const std::vector<int> pids = processes.started_pids();
    if (!request.is_quiet)
        tell(fmt::format("attached to process {}{}{}", pids.front(),
                         pids.size() > 1 ? fmt::format(" and {} more", pids.size() - 1) : "",
                         request.duration ? "" : "; Ctrl-C detaches"));
    for (const std::string& refusal : processes.refusals()) warn(refusal);
    const auto deadline = request.deadline();
    return recorder.record([&]() -> std::optional<recorder::ProgramEnd> {
        if (!processes.have_ended() && std::chrono::steady_clock::now() < deadline &&
            !interruption.has_come())
            return std::nullopt;
        recorder.stop_polling();
        processes.stop(recorder);
        return processes.end_of_first().value_or(recorder::ProgramEnd{.runs_on = true});
    });
}

}  // namespace

// Any white space separates ids too, since `pidof` separates them by spaces, and `pgrep` by lines.
std::vector<int> parse_pids(const std::vector<std::string>& values) {
    std::vector<int> pids;
    for (const std::string& value : values) {
        std::string spaced = value;
        std::ranges::replace(spaced, ',', ' ');
        std::istringstream words(spaced);
        const size_t before = pids.size();
        bool is_valid = true;
        for (std::string word; is_valid && words >> word;) {
            int& pid = pids.emplace_back();
            const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), pid);
            is_valid = error == std::errc() && *end == 0 && pid > 0;
        }
        if (!is_valid || pids.size() == before)
            throw UsageError("--pid takes the ids of processes, as in 12 or 12,34, and not '{}'", value);
    }
    return pids;
}

int record_running(RecordRequest request, bool ignores_seccomp) {
    const Interruption interruption;
    recorder::allow_many_files();
    recorder::AttachedProcesses processes(request.pids, ignores_seccomp);
    request.options.observed_pid = processes.first_pid();
    request.options.other_observed_pids = processes.other_pids();
    request.prepare_folder(
        {processes.first_pid(), processes.first().parent_pid(), processes.first().command()});

    recorder::Summary summary;
    try {
        summary = record(request, processes, interruption);
    } catch (const Error&) {
        processes.clean_up({});
        throw;
    }
    const std::vector<std::string> failures = processes.clean_up(summary);
    std::string outcome;
    if (summary.program.end.how == trace::ProcessEnd::How::kRunning)
        outcome = fmt::format("was traced for {} and left running", format_duration(summary.duration));
    request.report(std::move(summary), outcome);
    for (const std::string& failure : failures) warn(failure);
    return 0;
}

}  // namespace luge::cli
