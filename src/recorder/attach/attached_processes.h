// The processes of `luge record --pid`: those that were named, and the descendants that they have already.
#pragma once

#include <list>

#include "recorder/attach/attachment.h"
#include "recorder/launch/program_monitor.h"

namespace luge::recorder {

class AttachedProcesses {
public:
    // Loads the runtime into each. This and start() throw an Error only if no process can be entered.
    AttachedProcesses(std::span<const int> pids, bool ignores_seccomp);

    // The process that the trace has as its first.
    int first_pid() const { return first_->pid; }
    const ProgramMonitor& first() const { return first_->monitor.value(); }
    // The other processes that the kernel is to report on.
    std::vector<int> other_pids() const;

    void start(Recorder& recorder);
    // The processes that are being traced, and why others are not.
    std::vector<int> started_pids() const;
    const std::vector<std::string>& refusals() const { return refusals_; }

    // Nothing while the first process runs.
    std::optional<ProgramEnd> end_of_first();
    // Whether the named processes have ended. The children of one that was not entered stand in for it.
    bool have_ended();
    // Puts the original code back.
    void stop(Recorder& recorder);
    // Once the recorder is gone: restores the code of all that are left, later descendants included, and
    // frees what Luge has mapped. Returns what could not be done, in words for people.
    std::vector<std::string> clean_up(const Summary& summary) const;

private:
    enum class State : uint8_t { kFound, kStarted, kRefused, kGone };
    struct Member {
        int pid = 0;
        bool is_named = false;
        bool is_topmost = false;  // named, or with no ancestor that was entered
        State state = State::kFound;
        uint64_t program = 0;  // changes with an exec
        std::optional<Attachment> attachment;
        std::optional<ProgramMonitor> monitor;
    };

    void add_children(const Member& parent, std::span<const int> children);
    void enter(Member& member, const std::function<void()>& meanwhile,
               const std::function<void(Attachment&)>& step);
    void introduce(Member& member, Recorder& recorder) const;
    [[noreturn]] void give_up() const;

    const bool ignores_seccomp_;
    std::list<Member> members_;  // parents before their children
    std::set<int> known_;
    Member* first_ = nullptr;
    std::optional<ProgramEnd> end_of_first_;
    std::vector<std::string> refusals_;
    std::filesystem::path channel_;
    // Whoever lets go of the channel last frees its pages, which must not be a program in its pause.
    File channel_reference_;
};

}  // namespace luge::recorder
