// The lazily built table behind ElfFile::import_name_at.
#pragma once

#include <mutex>
#include <unordered_map>

#include "binary/elf_file.h"

namespace luge::binary {

struct ElfFile::Imports {
    std::once_flag symbols_read;
    std::vector<Symbol> symbols;  // the dynamic ones, of which the imports are a part
    std::once_flag read;
    std::unordered_map<uint64_t, std::string_view> by_slot;
    std::unordered_map<uint64_t, std::string_view> by_unbound_value;
};

// The slot of the GOT that the PLT entry at this address jumps through. Nothing if the code there is not a
// jump through a slot. The address need not be in a PLT section, as a file may have no section headers.
std::optional<uint64_t> slot_of_plt_entry(const ElfFile& file, uint64_t address);

}  // namespace luge::binary
