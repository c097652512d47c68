// Makes signals reach the program once, as they would without Luge between it and its parent.
//
// A signal for the whole process group, such as Ctrl-C, reaches the program by itself, while one for Luge
// alone must be passed on. One that the program sends to its parent goes on to Luge's. See ProgramGroup for a
// program in a group of its own.
#pragma once

#include <csignal>
#include <optional>

#include "recorder/launch/program_group.h"
#include "recorder/launch/signal_witness.h"

namespace luge::recorder {

class SignalRelay {
public:
    // Blocks signals and forks the witness, so make it before any thread or file. Throws an Error.
    SignalRelay();
    SignalRelay(const SignalRelay&) = delete;
    SignalRelay& operator=(const SignalRelay&) = delete;
    ~SignalRelay();

    // For the child that is to become the program: puts back the state that Luge was started with.
    void restore_in_child() const;
    // For the parent, before that child execs.
    void place_in_group(int pid);
    channel::GroupAlias group_alias() const { return group_ ? group_->alias() : channel::GroupAlias{}; }
    // So that Ctrl-C reaches Luge after the program's end.
    void take_terminal_back() const;
    // Relays signals until the program ends, and returns its wait status.
    int relay_to(int pid);

private:
    void pass_on(const siginfo_t& signal, int pid) const;
    void follow_stop(int pid, int signal, bool was_asked) const;
    void stop_with(int pid, int signal) const;
    int follow_end(int pid, const siginfo_t& end);
    bool is_apart() const { return group_ && group_->has_program(); }

    sigset_t original_mask_{};
    struct sigaction original_child_action_ {};
    int unreaped_pid_ = 0;  // its zombie tells the recorder which thread crashed
    std::optional<SignalWitness> witness_;
    std::optional<ProgramGroup> group_;
};

// Acts on Luge itself as that signal does by default.
void take_default_action(int signal);

}  // namespace luge::recorder
