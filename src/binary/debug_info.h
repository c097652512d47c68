// A file's DWARF, opened with libdw, and the way from an address to its unit and its function.
#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <optional>
#include <string_view>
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

    // The unit that has the lines. With split DWARF, another has the functions.
    std::optional<Dwarf_Die> unit_at(uint64_t address) const;
    std::optional<Dwarf_Die> function_at(uint64_t address);
    // All units that have code. With split DWARF, those that have the functions.
    std::vector<Dwarf_Die> units() const;
    // Whether any parameter in the function's unit lives in a register.
    bool keeps_parameters_in_registers(Dwarf_Die function);
    // For a record that its unit only declares: its definition, if the other units agree on one.
    Dwarf_Die defined(Dwarf_Die type);

private:
    struct Range {
        uint64_t address;
        uint64_t end;
        Dwarf_Die entry;
    };

    static void add_ranges(Dwarf_Die entry, std::vector<Range>& ranges);
    static std::optional<Dwarf_Die> find(const std::vector<Range>& sorted, uint64_t address);
    void add_definitions(Dwarf_Die scope, int depth);

    File descriptor_;
    Dwarf* dwarf_ = nullptr;
    std::vector<Range> units_;
    // What has been read of each compilation unit.
    std::map<const void*, std::vector<Range>> functions_;
    std::map<const void*, bool> has_register_parameters_;
    // By the names of a record and of its scope.
    std::optional<std::multimap<std::pair<std::string_view, std::string_view>, Dwarf_Die>> definitions_;
};

std::vector<Dwarf_Die> children_of(Dwarf_Die entry);

}  // namespace luge::binary
