// Tells whether a stopped thread could call `dlopen` where it is: outside the allocator, the loader and
// signal handlers, and in the C library only to wait.
#pragma once

#include <set>

#include "recorder/attach/live_modules.h"
#include "recorder/ptrace/x86_64/thread_state.h"

namespace luge::recorder {

// Whether it is one that the C library has set up.
bool has_usual_thread_pointer(const ThreadState& thread, const LiveProcess& process);

class SafePoints {
public:
    // The constructor reads symbol tables, so it should run before any thread is stopped.
    SafePoints(const LiveModules& modules, const LiveModule& c_library);

    bool is_at_one(const ThreadState& thread, const LiveProcess& process,
                   const std::vector<Region>& regions) const;

    // Whether one of these threads, which must be stopped, holds a lock of the loader's.
    bool loader_is_locked(const LiveProcess& process, const std::set<int>& threads) const;

private:
    bool may_allocate(const LiveFrame& frame, bool awaits_world) const;

    const LiveModules& modules_;
    const LiveModule* c_library_;
    const LiveModule* loader_;
    const LiveModule* allocator_ = nullptr;
    binary::Symbol loaders_state_{};
    // Functions of the C library, by the lists of names in safe_points.cpp.
    std::vector<binary::Symbol> waiting_;
    std::vector<binary::Symbol> cancellable_;
    std::vector<binary::Symbol> locking_;
    std::vector<binary::Symbol> allocating_;  // of a program that has its own `malloc`
};

}  // namespace luge::recorder
