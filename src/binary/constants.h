// Searches a module's constants, which tell of code that no symbol names.
#pragma once

#include <cstring>

#include "binary/elf_file.h"

namespace luge::binary {

inline bool has_constant(const ElfFile& file, std::string_view text) {
    const Section* section = file.find_section(".rodata");
    return section != nullptr && !section->bytes.empty() &&
           memmem(section->bytes.data(), section->bytes.size(), text.data(), text.size()) != nullptr;
}

}  // namespace luge::binary
