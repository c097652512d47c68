// Programs that were started with Luge's variables, until their runtime announces itself. One that ends
// before that ran untraced, for a cause that the exec could not foresee, such as a security module.
#pragma once

#include <map>
#include <vector>

#include "recorder/base/gaps.h"

namespace luge::recorder {

// Pids are those that the programs see.
class AwaitedPrograms {
public:
    struct Exec {
        int pid;
        int callers_tid;
        trace::ProcessId caller;
        std::string path;
        trace::Nanos time;
    };

    void add(Exec exec);
    void note_failed_exec(trace::ProcessId caller, int tid);
    void note_start(int pid, trace::Nanos time);
    void note_end(int pid, int wait_status, trace::Nanos time);
    // Adds a gap for each that ran untraced. Call it only once all rings are drained, since a program's end
    // may be known before its start is.
    void report(Gaps& gaps);

private:
    std::map<int, Exec> awaited_;
    std::vector<Exec> ended_;
    std::map<int, trace::Nanos> latest_starts_;
};

}  // namespace luge::recorder
