// An idle process in Luge's process group, which sees what Luge cannot.
//
// Nothing in a signal tells whether it was sent to Luge alone or to the whole group, but only the second kind
// reaches the witness. And while Luge is stopped with the program, the witness notices that the program goes
// on.
#pragma once

#include "support/file.h"

namespace luge::recorder {

class SignalWitness {
public:
    // All signals must be blocked, and there must be no other thread. Throws an Error.
    SignalWitness();
    SignalWitness(const SignalWitness&) = delete;
    SignalWitness& operator=(const SignalWitness&) = delete;
    ~SignalWitness();

    int pid() const { return pid_; }
    // Takes that signal from the witness. False if it has none, or has been killed or stopped.
    bool got(int signal) const;
    // Has it send SIGCONT to Luge whenever that process is not stopped. 0 ends this.
    void wake_with(int program) const;

private:
    File socket_;
    int pid_ = 0;
};

// Takes a blocked signal from this process.
bool take_if_pending(int signal);

}  // namespace luge::recorder
