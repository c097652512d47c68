// Preemptive user-level threads switch stacks in a signal's handler. The context that the signal has saved
// then lies on no thread's stack, and only a search of all memory finds it.
//
// That takes too long for a pause. So a survey looks while the process runs, and only a process in which it
// finds such a context, live or left over, is searched again while it is stopped.
#pragma once

#include <functional>

#include "recorder/base/live_process.h"

namespace luge::recorder {

bool handles_timer_signal(int pid);

class HiddenContexts {
public:
    HiddenContexts() = default;
    // Surveys the process, and calls `meanwhile` now and then. `has_fibers` is whether any have been seen to
    // run.
    HiddenContexts(const LiveProcess& process, bool has_fibers, const std::function<void()>& meanwhile);

    bool are_likely() const { return !seen_.empty(); }
    // The slots of the saved instruction pointers, as saved_contexts() gives them. The process must be
    // stopped.
    std::vector<uint64_t> find(const LiveProcess& process, const std::vector<Region>& regions) const;

private:
    bool has_fibers_ = false;
    std::vector<uint64_t> seen_;  // in order
};

}  // namespace luge::recorder
