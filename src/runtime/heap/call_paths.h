// Sends the events of the heap, each allocation with the path of calls that led to it.
//
// A thread walks its own stack, by the tables in the modules' images. It keeps its latest path, most of which
// the next one shares. Those frames are only checked, and are not sent again.
#pragma once

#include "channel/heap.h"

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

void send_heap_event(const HeapEvent& event);
// Sends nothing, and returns false, if the call is a part of another call of an allocator.
bool send_heap_event(const HeapEvent& event, const Caller& caller);

// Whether the address lies in a library that has `malloc`.
bool is_in_allocator(uintptr_t address);
// Whether the thread's walks have found that address to be readable.
bool is_on_known_stack(uintptr_t address);
// Call it when a module's image comes or goes.
void forget_frame_steps();

}  // namespace luge::runtime
