// Reads `xray_instr_map`, which lists the sleds that `clang -fxray-instrument` has reserved for probes.
#pragma once

#include <cstdint>
#include <vector>

#include "binary/elf_file.h"

namespace luge::binary {

// The values are those in the map.
enum class SledKind : uint8_t { kEntry, kExit, kTailExit, kEntryWithArgument, kCustomEvent, kTypedEvent };

struct Sled {
    uint64_t address;
    uint64_t function;
    SledKind kind;
    uint64_t entry = 0;  // the address of its entry in the map, or 0 if that holds absolute addresses
    bool is_always_instrumented = false;  // by an attribute or a list, whatever the function's size

    bool is_event() const { return kind == SledKind::kCustomEvent || kind == SledKind::kTypedEvent; }
};

// In the order of the map, without the entries of an unknown kind or version.
std::vector<Sled> read_sled_map(const ElfFile& file);
std::vector<Sled> read_sled_map(Bytes map, uint64_t address);

}  // namespace luge::binary
