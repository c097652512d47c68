// Names the entries of the PLT.
#include "binary/imports.h"

#include <elf.h>

#include <algorithm>

#include "binary/byte_reader.h"

namespace luge::binary {

std::string ElfFile::import_name_at(uint64_t address) const {
    auto holds_it = [&](const Section& section) { return section.is_plt() && section.contains(address); };
    if (!sections_.empty() && std::ranges::none_of(sections_, holds_it)) return {};

    std::call_once(imports_->read, [&] {
        const std::vector<Symbol>& symbols = dynamic_symbols();
        for (const Relocation& relocation : relocations()) {
            bool lazy = relocation.type == R_X86_64_JUMP_SLOT;
            if ((!lazy && relocation.type != R_X86_64_GLOB_DAT) || relocation.symbol >= symbols.size())
                continue;
            std::string_view name = symbols[relocation.symbol].name;
            imports_->by_slot[relocation.address] = name;
            if (lazy) imports_->by_unbound_value[load<uint64_t>(bytes_at(relocation.address))] = name;
        }
    });
    if (auto found = imports_->by_unbound_value.find(address); found != imports_->by_unbound_value.end())
        return std::string(found->second);
    auto found = imports_->by_slot.find(slot_of_plt_entry(*this, address).value_or(0));
    return found == imports_->by_slot.end() ? std::string() : std::string(found->second);
}

}  // namespace luge::binary
