// Runs a seccomp filter, which is a program in classic BPF, as the kernel would.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <cstdint>

namespace luge::runtime {

// Returns the filter's action. It is to kill if the program is empty, or one that the kernel would not
// accept.
uint32_t run_filter(const sock_filter* program, uint32_t size, const seccomp_data& call);

}  // namespace luge::runtime
