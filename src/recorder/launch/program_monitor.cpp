#include "recorder/launch/program_monitor.h"

#include <fstream>
#include <iterator>
#include <sstream>

#include "recorder/base/live_process.h"
#include "recorder/base/process_status.h"
#include "support/error.h"

namespace luge::recorder {

ProgramMonitor::ProgramMonitor(int pid) : pid_(pid), pidfd_(open_pidfd(pid)) {
    if (!pidfd_) throw Error("cannot monitor process {}: {}", pid, errno_text());
    parent_pid_ = parent_of(pid);
    std::ifstream words(live_folder(pid) / "cmdline");
    for (std::string word; std::getline(words, word, '\0');) command_.push_back(word);
    // A server may have written a title over its command line, and padded that.
    while (!command_.empty() && command_.back().empty()) command_.pop_back();
    std::error_code ignored;
    if (command_.size() == 1 && !std::filesystem::exists(command_.front(), ignored)) {
        std::istringstream title(command_.front());
        command_.assign(std::istream_iterator<std::string>(title), {});
    }
}

std::optional<ProgramEnd> ProgramMonitor::check(const ChannelFile& channel) const {
    using Cause = channel::Closing::Cause;
    const channel::Closing closing = channel.closing();
    if (closing.cause == Cause::kClosed) return ProgramEnd{.runs_on = true};
    if (closing.cause == Cause::kProcessEnds) return ProgramEnd{.wait_status = closing.wait_status};
    // The exit functions would have closed the channel, so an exit code is that of a program started by
    // `exec`.
    std::optional<ProgramEnd> ended = end();
    if (ended && ended->wait_status && WIFEXITED(*ended->wait_status)) ended->wait_status.reset();
    return ended;
}

std::optional<ProgramEnd> ProgramMonitor::end() const {
    if (poll_events(pidfd_) == 0) return std::nullopt;
    // /proc has the status until the parent has reaped the process, and the pidfd from then on.
    const std::optional<int> status = status_of_zombie(pid_);
    return ProgramEnd{.wait_status = status ? status : status_from_kernel(pidfd_)};
}

}  // namespace luge::recorder
