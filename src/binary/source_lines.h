// Finds where in the source a function is, from DWARF.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "binary/elf_file.h"

struct Dwarf;

namespace luge::binary {

struct SourcePosition {
    std::string file;
    uint32_t line = 0;
};

// Not safe from several threads.
class SourceLines {
public:
    explicit SourceLines(const ElfFile& file);
    SourceLines(const SourceLines&) = delete;
    SourceLines& operator=(const SourceLines&) = delete;
    ~SourceLines();

    static bool present_in(const ElfFile& file);

    std::optional<SourcePosition> at(uint64_t address);

private:
    struct UnitRange {
        uint64_t address;
        uint64_t end;
        uint64_t unit;  // its offset in .debug_info
    };

    File descriptor_;
    Dwarf* dwarf_ = nullptr;
    std::vector<UnitRange> ranges_;  // by address
};

}  // namespace luge::binary
