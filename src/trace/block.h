// Packs columns into a checksummed block, and unpacks them.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "trace/layout.h"

namespace luge::trace {

struct Column {
    // Searching noise for repeats takes time and gains nothing over entropy coding alone.
    enum Content : uint8_t { kRepetitive, kNoisy };
    std::string_view bytes;
    Content content = kRepetitive;
};

// Appends a block to `out`, filling in the header's size and checksums.
void append_block(std::string& out, BlockHeader header, std::initializer_list<Column> columns);

uint32_t checksum(std::string_view bytes);
uint32_t header_checksum(const BlockHeader& header);
// Whether the marker and the checksum are right and the fields are within the format's limits.
bool is_sound(const BlockHeader& header);

// Returns a column of a block's payload, which lies in the payload or else in `storage`. Throws
// DamagedBlock.
std::string_view unpack_column(std::string_view payload, size_t index, std::string& storage);

size_t count_columns(std::string_view payload);

template <typename T>
std::string_view bytes_of(const T* objects, size_t count = 1) {
    return {reinterpret_cast<const char*>(objects), count * sizeof(T)};
}

}  // namespace luge::trace
