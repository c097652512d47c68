// Finds Kokkos in a module, where it may be linked statically and export nothing.
#pragma once

#include "binary/elf_file.h"

namespace luge::recorder {

struct Kokkos {
    bool is_present = false;
    // Tools::initialize, which loads a tool, and the function that tells whether the program has set
    // callbacks. Each has the address 0 if no symbol names it.
    binary::Symbol loader{};
    binary::Symbol has_callbacks{};
};

Kokkos find_kokkos(const binary::ElfFile& file);

}  // namespace luge::recorder
