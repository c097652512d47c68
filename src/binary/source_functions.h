// The functions of a module's source, from DWARF: where each has code of its own, and where it was inlined.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "binary/source_lines.h"

namespace luge::binary {

struct SourceFunction {
    struct Range {
        uint64_t address;
        uint64_t end;
    };
    using Body = std::vector<Range>;  // the code of one function of the binary

    std::string symbol;        // mangled, where DWARF has that
    SourceLocation location;   // the file is empty if it is not known
    std::vector<Body> bodies;  // its own, and those of its clones
    std::vector<Body> hosts;   // those that it was inlined into
    // The compiler may have worked out a call of it, and left neither code nor a record of the place.
    bool may_vanish = false;
    bool was_inlined = false;  // gcc says so even if no copy is left
};

// A function that several units define, such as one in a header, comes once.
std::vector<SourceFunction> source_functions(const DebugInfo& debug_info);

}  // namespace luge::binary
