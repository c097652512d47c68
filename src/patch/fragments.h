// Divides a module's code into fragments, by its unwind table and its symbols.
#pragma once

#include <vector>

#include "patch/code_map.h"

namespace luge::patch {

struct CodeLayout {
    std::vector<CodeRange> code;  // all the code but the PLT sections, by address
    std::vector<CodeRange> plt;
    std::vector<Fragment> fragments;  // by address, and not yet decoded
    std::vector<CodeRange> gaps;      // the parts of `code` that no fragment covers
};

CodeLayout find_fragments(const binary::ElfFile& file, const std::vector<binary::Symbol>& symbols);

}  // namespace luge::patch
