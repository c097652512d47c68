// Runs a seccomp filter, which is a program in classic BPF, as the kernel would.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <cstdint>

namespace luge::runtime {

// Returns its verdict. That of a program which the kernel would not accept, or of an empty one, is to kill.
uint32_t run_filter(const sock_filter* program, uint32_t size, const seccomp_data& call);

}  // namespace luge::runtime
