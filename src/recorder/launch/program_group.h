// Gives the program a process group of its own, where its caller has made Luge the leader of one.
//
// Untraced, the program would lead the job's group, and scripts rely on that with `kill -- -$$`. So there are
// two groups that act as one. Luge stays in the job's, and passes its signals and its terminal on. An idle
// process in the program's, the bridge, passes signals back, and handles the two that Luge cannot catch,
// SIGKILL and SIGSTOP.
//
// A terminal has one foreground group, and all commands of a pipeline may use it. There the program stays in
// the job's group, and the one with its id has only the bridge. The runtime makes that id an alias of the
// job's, and the bridge serves the processes that have no runtime.
#pragma once

#include "channel/layout.h"
#include "support/file.h"

namespace luge::recorder {

class ProgramGroup {
public:
    static bool is_needed();

    // The program and the bridge are children of Luge, and the program has yet to exec.
    ProgramGroup(int program, int bridge);

    // False if the program has stayed in the job's group.
    bool has_program() const { return has_program_; }
    const channel::GroupAlias& alias() const { return alias_; }
    bool has_terminal() const { return static_cast<bool>(terminal_); }
    // Each acts only if the other group is in the foreground, and returns whether its own is afterwards.
    bool take_terminal() const;
    bool return_terminal() const;

private:
    bool move_terminal(int from, int to) const;

    int program_;
    File terminal_;
    bool has_program_ = false;
    channel::GroupAlias alias_{};
};

// Runs the bridge, in a child of Luge that has all signals blocked. Its own child, the witness, is in the
// job's group, and the bridge ends when the witness has.
[[noreturn]] void be_bridge(int luge, int witness);

bool is_job_control_stop(int signal);

}  // namespace luge::recorder
