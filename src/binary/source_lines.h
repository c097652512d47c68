// Finds where in the source an address is, from DWARF.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace luge::binary {

class DebugInfo;

struct SourceLocation {
    std::string file;
    uint32_t line = 0;
};

// Where the function that starts at the address is in the source.
std::optional<SourceLocation> function_location(const DebugInfo& debug_info, uint64_t address);

// Where the instruction at the address is in the source, in the innermost inlined function.
std::optional<SourceLocation> instruction_location(const DebugInfo& debug_info, uint64_t address);

// The functions whose code was inlined at the address, outermost first, as their symbols would be.
std::vector<std::string> inlined_functions(DebugInfo& debug_info, uint64_t address);

struct InlinedCall {
    std::string symbol;     // of the function that was inlined
    SourceLocation called;  // where its caller has the call; empty if that is unknown
};
// As inlined_functions(), with the places of the calls.
std::vector<InlinedCall> inlined_calls(DebugInfo& debug_info, uint64_t address);

}  // namespace luge::binary
