// The time for a program that may not read the time-stamp counter, or ask the kernel.
#pragma once

#include <ctime>

namespace luge::runtime {

// From now on no thread reads the cycle counter. The caller must still be able to, and have signals blocked.
// Returns false, with nothing changed, if the probes cannot be changed.
bool stop_using_cycle_counter();

// CLOCK_MONOTONIC as of the kernel's last tick, without the counter or a system call. Returns 0 or an error.
long read_coarse_clock(timespec& now);

}  // namespace luge::runtime
