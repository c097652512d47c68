// Reads `.eh_frame`, which survives stripping and gives the range and the frame layout of compiled code.
//
// frame_rules.h reads the same section through libdw, which answers for one address at a time. The planner
// needs a list of all entries, each with its range and its exception table, and libdw has none:
// dwarf_next_cfi() splits the section, but leaves every entry's encoded fields to its caller. This reader
// follows only the CFA, and keeps no state, so the planner runs it on all cores at once.
#pragma once

#include <cstdint>
#include <vector>

#include "binary/elf_file.h"

namespace luge::binary {

// One FDE, with what it needs of its CIE.
struct FrameDescription {
    uint64_t address = 0;
    uint64_t size = 0;
    uint64_t exception_table = 0;  // its address, or 0
    bool signal_frame = false;
    uint64_t code_alignment = 1;
    int64_t data_alignment = 0;
    uint64_t return_column = 0;
    Bytes initial_instructions;
    Bytes instructions;
};

// How to find the frame's address (the CFA), from `address` up to the next row's.
struct FrameRow {
    static constexpr uint32_t kComputed = UINT32_MAX;

    uint64_t address = 0;
    uint32_t base = kComputed;  // a DWARF register number
    int64_t offset = 0;
    bool outermost = false;  // there is no return address

    bool same_rule(const FrameRow& other) const {
        return base == other.base && offset == other.offset && outermost == other.outermost;
    }
};

// In the order of the table. A damaged entry is left out, and a damaged length ends the table.
std::vector<FrameDescription> read_unwind_table(const ElfFile& file);
std::vector<FrameDescription> read_unwind_table(Bytes table, uint64_t address);

// Replaces `rows` by at least one, the first at the description's address. False if it is damaged.
bool read_frame_rows(const FrameDescription& description, std::vector<FrameRow>& rows);

}  // namespace luge::binary
