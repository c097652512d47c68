// Copying and comparing without the C library, whose versions use vector registers and may be traced.
#pragma once

#include <cstddef>
#include <cstdint>

namespace luge::runtime {

// Returns the end of the copy.
char* copy_bytes(void* to, const void* from, size_t size);
bool equal_bytes(const void* a, const void* b, size_t size);
size_t text_length(const char* text);
// Returns what follows the prefix, or null if the text does not start with it.
const char* after_prefix(const char* text, const char* prefix);

// Returns the end of the digits.
char* write_decimal(char* to, uint32_t number);

template <typename T>
T load(const void* from) {
    T value;
    __builtin_memcpy(&value, from, sizeof value);
    return value;
}

template <typename T>
void store(void* to, T value) {
    __builtin_memcpy(to, &value, sizeof value);
}

}  // namespace luge::runtime
