// A thread's private state, and how a thread gets it.
//
// A thread reaches its slot through one thread-local pointer. Slots lie in memory that the kernel wipes in
// the child of any fork, so the child finds no ring and takes its own.
#pragma once

#include "channel/layout.h"
#include "runtime/system.h"

namespace luge::runtime {

// Memory for the environment of an exec. It is kept, since a vfork child has no chance to free it.
struct Scratch {
    uint8_t* bytes;
    size_t size;
};

struct ThreadSlot {
    // Read by probes.S and by the counting code.
    uint8_t* segment;
    std::atomic<channel::Position>* position;  // null until the thread has an area
    uint64_t* counters;

    uint8_t* area;
    uint32_t sequence;
    uint32_t finished_segments;  // as far as `busy` knows
    uint32_t reserved_segments;
    uint32_t requests;
    uint32_t claimed_offer;  // its number, plus one
    bool busy[channel::kSegmentCount];
    uint8_t segment_at[channel::kSegmentCount];  // the header's copy is not to be trusted

    Scratch scratch;

    // From a hook's entry to its exit.
    struct {
        uintptr_t stack;
        uintptr_t address;
    } wait_result;
    int spare_status;
    bool names_itself;
    bool execs_by_number;

    channel::ThreadHeader& header() const { return *reinterpret_cast<channel::ThreadHeader*>(area); }
};

static_assert(offsetof(ThreadSlot, counters) == channel::kCountersOffset);

extern "C" [[gnu::visibility("hidden")]] __thread ThreadSlot* luge_thread_slot;

// Prepares the first thread, whose thread-local variables the loader has not initialised yet.
bool start_threads();
// The calling thread's slot, with an area; null if it cannot have one. Signals must be blocked.
ThreadSlot* attached_slot();
// The child of a vfork has its parent's memory, and with it the parent thread's slot.
bool in_vfork_child();
// Lets the child of the coming fork tell the recorder whose frames it inherits.
uint64_t new_fork_token();
// Guards the list of modules and every change to code.
std::atomic<bool>& code_lock();

}  // namespace luge::runtime
