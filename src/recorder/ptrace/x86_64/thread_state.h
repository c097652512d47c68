// The registers of a thread that ptrace has stopped, and what it takes to send it elsewhere and back.
#pragma once

#include <sys/user.h>

#include "binary/frame_rules.h"
#include "channel/rendezvous.h"
#include "recorder/base/live_process.h"
#include "recorder/ptrace/task_files.h"

namespace luge::recorder {

struct ThreadState {
    int tid = 0;
    user_regs_struct registers{};
    uint64_t signal_mask = 0;
    std::string stack;  // from the stack pointer up
    bool is_in_detour = false;

    // A thread in a restartable sequence goes to its abort handler, as after any interruption.
    static ThreadState of_stopped(int tid, const LiveProcess& process, const std::vector<Region>& regions);

    // The number of the system call that the thread is in or has just left, or -1.
    long system_call() const { return static_cast<long>(registers.orig_rax); }
    channel::Restart restart() const;
    bool was_blocked() const;
    // The registers with which the thread can go on from anywhere: an interrupted system call is about to be
    // made again, and the kernel has none to restart.
    user_regs_struct resumed() const;
    // The signals that are blocked during its system call, which may have a mask of its own.
    uint64_t mask_of_call(const LiveProcess& process) const;
    // Whether the stack has that many bytes below the stack pointer. A fiber's stack among other data has no
    // known end.
    bool has_room(const LiveProcess& process, const std::vector<Region>& regions, uint64_t bytes) const;
    // Whether the region is the thread's own stack, and not a fiber's or a signal handler's.
    bool is_on_own_stack(const Region& region) const;

    // The innermost frame as the program has left it, even if the thread is in a detour.
    binary::FrameRegisters frame() const;
    binary::StackCopy stack_copy() const;
};

// Restarts a system call that has failed with EINTR only because of the stop, unless a handler runs first.
bool restart_unless_handled(int stopped_tid, user_regs_struct registers);
SystemCall call_in(const user_regs_struct& registers);
void copy_registers(const user_regs_struct& from, gregset_t& to);

// If the stack of a thread, living or ended, has its top in the page before that address: its low end. Or
// else 0.
uint64_t bottom_of_stack_below(const LiveProcess& process, uint64_t end);
// The slots of the instruction pointers in all that has the form of a signal's context, wherever a handler
// may have copied it.
std::vector<uint64_t> copied_contexts(const binary::StackCopy& memory);
// For such a slot: whether it is in a SavedContext, and whether the kernel has put it on an alternate stack.
bool is_of_rendezvous(const LiveProcess& process, uint64_t slot);
bool was_on_alternate_stack(const LiveProcess& process, uint64_t slot);
// The slots of the instruction pointers that signals and earlier rendezvous have saved on a thread's stacks.
// They are found by their form, which needs no unwind tables, so some may be left over in memory that is no
// longer in use.
std::vector<uint64_t> saved_contexts(const ThreadState& thread, const LiveProcess& process,
                                     const std::vector<Region>& regions);

}  // namespace luge::recorder
