// Finds the programs that were started behind the hooks, as by generated code or by Go's: those of which the
// kernel reports an exec, and the runtime neither that exec nor a start.
#pragma once

#include <map>
#include <set>

#include "recorder/base/gaps.h"

namespace luge::recorder {

// The kernel's records may come before or after the runtime's.
class UnseenExecs {
public:
    void note_kernels_exec(int pid, std::string name, trace::Nanos time);
    void note_hooked_exec(int pid) { hooked_.insert(pid); }
    void note_start(int pid, trace::Nanos time);
    // The kernel and the runtime give different pids there, so nothing can be told any more.
    void note_other_namespace() { can_tell_ = false; }
    // Call it only once all rings are drained.
    void report(Gaps& gaps) const;

private:
    struct Exec {
        std::string name;
        trace::Nanos time;
    };

    std::map<int, Exec> unstarted_;
    std::set<int> hooked_;  // since their latest start
    std::map<int, trace::Nanos> latest_starts_;
    bool can_tell_ = true;
};

}  // namespace luge::recorder
