// Reads through a pointer of the program's that may be wrong. Untraced, such a pointer gives EFAULT at worst.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace luge::runtime {

// Set once the program has installed a seccomp filter, which may end it for a system call that it does not
// make itself.
extern std::atomic<bool> is_sandboxed;

bool is_readable(uintptr_t start, size_t size);

// Returns how many bytes it could copy. Unless `may_vanish`, the memory must not be unmapped meanwhile, which
// holds for what the program is about to hand to the kernel.
size_t read_safely(void* to, uintptr_t from, size_t size, bool may_vanish = false);

template <typename T>
T value_at(uintptr_t address) {
    T value{};
    return read_safely(&value, address, sizeof value) == sizeof value ? value : T{};
}

}  // namespace luge::runtime
