// Sends the events of the heap, each allocation with the path of calls that led to it.
//
// A thread walks its own stack, by the tables in the modules' images. It keeps its latest path, most of which
// the next one shares. Those frames are only checked, and are not sent again.
#pragma once

#include "channel/heap.h"
#include "runtime/x86_64/heap_call.h"

namespace luge::runtime {

struct HeapEvent {
    channel::HeapMessage::Action action;
    channel::HeapPool pool;
    uint64_t address;
    uint64_t size = 0;
};

// A frame's registers, as they will be when its call has returned.
struct Caller {
    uintptr_t address;
    uintptr_t stack_pointer;
    uintptr_t frame_pointer;
};

inline Caller caller_of(const HeapCall& call) {
    const auto* above = reinterpret_cast<const uintptr_t*>(&call + 1);
    return {*above, reinterpret_cast<uintptr_t>(above + 1), call.frame_pointer};
}

void send_heap_event(const HeapEvent& event);
// Sends nothing, and returns false, if the call is a part of another call of an allocator.
bool send_heap_event(const HeapEvent& event, const Caller& caller);
// Sends the failure of the allocator's call that this one is a part of, if there is one.
void fail_enclosing_call(const Caller& caller);

// Whether the address lies in the C library, or in a library that is nothing but an allocator.
bool is_in_allocator(uintptr_t address);
// Whether the address lies on the thread's own stack, if that is known yet.
bool is_on_known_stack(uintptr_t address);
// Call it when a module's image comes or goes.
void forget_frame_steps();

}  // namespace luge::runtime
