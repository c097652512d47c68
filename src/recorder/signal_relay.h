// Makes signals reach the program once, as they would without Luge between it and its parent.
//
// A signal for the whole process group, such as Ctrl-C, reaches the program by itself, while one for Luge
// alone must be passed on. Nothing in a signal tells which it is. So a witness, an idle process in the same
// group, is asked whether it got the signal too.
#pragma once

#include <csignal>

#include "support/file.h"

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
    // Relays signals until the program ends, and returns its wait status.
    int relay_to(int pid);

private:
    bool witness_got(int signal) const;
    bool reached_program(int pid, int signal) const;

    sigset_t original_mask_{};
    struct sigaction original_child_action_ {};
    int unreaped_pid_ = 0;  // its zombie tells the recorder which thread crashed
    File witness_;
    int witness_pid_ = 0;
};

// Acts on Luge itself as that signal does by default.
void take_default_action(int signal);

}  // namespace luge::recorder
