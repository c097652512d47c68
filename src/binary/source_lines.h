// Finds where in the source an address is, from DWARF.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace luge::binary {

class DebugInfo;

struct SourcePosition {
    std::string file;
    uint32_t line = 0;
};

// Of the function that starts there.
std::optional<SourcePosition> source_position(const DebugInfo& debug_info, uint64_t address);

// Of the instruction there, in the innermost inlined function.
std::optional<SourcePosition> line_position(const DebugInfo& debug_info, uint64_t address);

// The functions whose code was inlined there, outermost first, as their symbols would be.
std::vector<std::string> inlined_functions(DebugInfo& debug_info, uint64_t address);

}  // namespace luge::binary
