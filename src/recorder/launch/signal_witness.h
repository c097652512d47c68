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
    // All signals must be blocked, and there must be no other thread. With a bridge (see ProgramGroup), the
    // bridge is Luge's child, and the witness is the bridge's. Throws an Error.
    explicit SignalWitness(bool wants_bridge);
    SignalWitness(const SignalWitness&) = delete;
    SignalWitness& operator=(const SignalWitness&) = delete;
    ~SignalWitness() { end(); }

    int pid() const { return pid_; }
    // The bridge's pid, or 0 if there is none.
    int bridge() const { return child_ != pid_ ? child_ : 0; }
    bool was_bridge_killed() const;
    // Returns once the bridge has passed on all its signals.
    void end();
    // Takes that signal from the witness. False if it has none, or has been killed or stopped.
    bool got(int signal) const;
    // Has the witness send SIGCONT to Luge whenever that process is not stopped. 0 ends this.
    void wake_with(int program) const;

private:
    File socket_;
    int pid_ = 0;
    int child_ = 0;
    std::optional<int> childs_status_;
};

// Takes a blocked signal from this process.
bool take_if_pending(int signal);
bool is_pending(int signal);

}  // namespace luge::recorder
