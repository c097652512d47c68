// Reads through a pointer of the program's that may be wrong. Untraced, such a pointer gives EFAULT at worst.
#pragma once

#include <cstddef>
#include <cstdint>

namespace luge::runtime {

// The program's filters may leave no way to ask the kernel about an address, and then nothing counts as
// readable.
bool can_tell_readable();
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
