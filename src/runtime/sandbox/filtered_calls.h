// Gets ready for the system calls that a filter is going to refuse.
#pragma once

#include "runtime/sandbox/filters.h"
#include "runtime/thread.h"

namespace luge::runtime {

// Prepare the process, and a thread's ring, before the filters are in force if possible. Signals must be
// blocked.
void prepare_for(Filters filters);
void prepare_ring_for(Filters filters, ThreadSlot& slot);
// Null unless that part of the channel has been mapped in advance. It stays mapped.
uint8_t* mapped_in_advance(const Connection& connection, uint32_t page, size_t size, int protection);
// Gives up what was mapped in advance beyond Luge's share of `ulimit -v`, which the program may have lowered.
void fit_early_mapping_to_limit();

// Whether the runtime could start in the next program, under the thread's filters.
bool filters_allow_booting();

}  // namespace luge::runtime
