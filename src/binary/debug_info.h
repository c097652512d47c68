// A file's DWARF, opened with libdw, and the way from an address to its unit and its function.
#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <optional>
#include <vector>

#include "binary/elf_file.h"

namespace luge::binary {

// Not safe from several threads.
class DebugInfo {
public:
    explicit DebugInfo(const ElfFile& file);
    DebugInfo(const DebugInfo&) = delete;
    DebugInfo& operator=(const DebugInfo&) = delete;
    ~DebugInfo();

    static bool present_in(const ElfFile& file);

    std::optional<Dwarf_Die> unit_at(uint64_t address) const;
    std::optional<Dwarf_Die> function_at(uint64_t address);

private:
    struct Range {
        uint64_t address;
        uint64_t end;
        Dwarf_Die entry;
    };

    static void add_ranges(Dwarf_Die entry, std::vector<Range>& ranges);
    static std::optional<Dwarf_Die> find(const std::vector<Range>& sorted, uint64_t address);

    File descriptor_;
    Dwarf* dwarf_ = nullptr;
    std::vector<Range> units_;
    std::map<const void*, std::vector<Range>> functions_;  // by unit
};

std::vector<Dwarf_Die> children_of(Dwarf_Die entry);

}  // namespace luge::binary
