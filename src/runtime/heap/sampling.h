// Chooses allocations at random, by their bytes.
//
// Each thread counts down the bytes to its next sample, which follow an exponential distribution. So a block
// of s bytes is chosen with a chance of 1 - exp(-s / interval), whatever came before it. The chosen blocks
// are kept in a set, since only their releases are sent. patch/x86_64/heap_filter.h does the usual case of
// both in the stubs.
#pragma once

#include "channel/probe.h"
#include "runtime/connection.h"

namespace luge::runtime {

inline bool is_sampling_heap() { return launcher.control->heap_interval != 0; }

// Both return whether an allocation is chosen. The second is for one that a stub has counted down.
bool count_down(uint64_t size);
bool has_run_out(uint64_t size);

void remember_sampled(uintptr_t block);
// Returns false if the block was not chosen.
bool forget_sampled(uintptr_t block);

// The value of a field of a filter's code.
uint32_t heap_filter_field(channel::DemotionField::Kind kind);

}  // namespace luge::runtime
