// Finds the loops of a function in its machine code, for telling which of them is hot.
#pragma once

#include <vector>

#include "binary/elf_file.h"
#include "patch/plan.h"

namespace luge::patch {

struct Loop {
    std::vector<CodeRange> code;  // with that of the loops inside it, by address
    // The addresses of the conditional branches that decide whether it goes round again. A loop without any
    // has its own first address here.
    std::vector<uint32_t> conditions;
};

// Outer loops come before those inside them.
std::vector<Loop> find_loops(const binary::ElfFile& file, CodeRange function);

}  // namespace luge::patch
