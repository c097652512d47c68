// Reads a function's exception table (its LSDA), for its landing pads, where the unwinder can resume it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "binary/elf_file.h"

namespace luge::binary {

// `table` starts at `address` and may run on past the table's end. Nothing if the table is damaged.
std::optional<std::vector<uint64_t>> read_landing_pads(Bytes table, uint64_t address, uint64_t function,
                                                       uint64_t size);

}  // namespace luge::binary
