// Reads `xray_instr_map`, the list of the places that `clang -fxray-instrument` reserved for probes.
#pragma once

#include <cstdint>
#include <vector>

#include "binary/elf_file.h"

namespace luge::binary {

enum class SledKind : uint8_t { kEntry, kExit, kTailExit, kEntryWithArgument, kCustomEvent, kTypedEvent };

struct Sled {
    uint64_t address;
    uint64_t function;
    SledKind kind;
};

// In the order of the map, without the entries of an unknown kind or version.
std::vector<Sled> read_sled_map(const ElfFile& file);
std::vector<Sled> read_sled_map(Bytes map, uint64_t address);

}  // namespace luge::binary
