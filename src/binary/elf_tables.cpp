// The symbol and relocation tables of an ELF file. The dynamic ones need no section headers.
#include <elf.h>

#include <algorithm>

#include "binary/byte_reader.h"
#include "binary/imports.h"

namespace luge::binary {
namespace {

std::vector<Symbol> read_symbols(Bytes table, size_t count, Bytes names) {
    std::vector<Symbol> symbols(std::min(count, table.size() / sizeof(Elf64_Sym)));
    for (size_t index = 0; index < symbols.size(); index++) {
        auto entry = load<Elf64_Sym>(table, index * sizeof(Elf64_Sym));
        symbols[index] = {text_at(names, entry.st_name),
                          entry.st_value,
                          entry.st_size,
                          static_cast<uint8_t>(ELF64_ST_TYPE(entry.st_info)),
                          static_cast<uint8_t>(ELF64_ST_BIND(entry.st_info)),
                          entry.st_shndx != SHN_UNDEF && entry.st_shndx != SHN_ABS};
    }
    return symbols;
}

// A GNU hash table does not give the number of symbols: the last one ends the chain of the last bucket.
size_t count_hashed_symbols(Bytes table) {
    ByteReader reader(table, 0);
    uint64_t bucket_count = reader.read<uint32_t>();
    uint64_t first_hashed = reader.read<uint32_t>();
    uint64_t filter_words = reader.read<uint32_t>();
    reader.take(4 + filter_words * 8);
    uint64_t last = 0;
    for (ByteReader buckets = reader.take(bucket_count * 4); !buckets.at_end();)
        last = std::max<uint64_t>(last, buckets.read<uint32_t>());
    if (last < first_hashed) return first_hashed;
    reader.take((last - first_hashed) * 4);
    while (reader.ok() && (reader.read<uint32_t>() & 1) == 0) last++;
    return last + 1;
}

}  // namespace

bool Symbol::is_function() const { return defined && (type == STT_FUNC || type == STT_GNU_IFUNC); }

std::vector<Symbol> ElfFile::symbols() const {
    auto table = std::ranges::find(sections_, uint32_t{SHT_SYMTAB}, &Section::type);
    if (table == sections_.end() || table->link >= sections_.size()) return {};
    return read_symbols(table->bytes, SIZE_MAX, sections_[table->link].bytes);
}

size_t ElfFile::count_dynamic_symbols() const {
    auto table = std::ranges::find(sections_, uint32_t{SHT_DYNSYM}, &Section::type);
    if (table != sections_.end()) return table->bytes.size() / sizeof(Elf64_Sym);
    if (uint64_t hash = dynamic_value(DT_HASH)) return load<uint32_t>(bytes_at(hash), 4);
    if (uint64_t hash = dynamic_value(DT_GNU_HASH)) return count_hashed_symbols(bytes_at(hash));
    return 0;
}

const std::vector<Symbol>& ElfFile::dynamic_symbols() const {
    std::call_once(imports_->symbols_read, [&] {
        if (const uint64_t table = dynamic_value(DT_SYMTAB))
            imports_->symbols =
                read_symbols(bytes_at(table), count_dynamic_symbols(), dynamic_table(DT_STRTAB, DT_STRSZ));
    });
    return imports_->symbols;
}

std::optional<uint64_t> ElfFile::find_export(std::string_view name) const {
    constexpr uint16_t kNotTheDefaultVersion = 0x8000;
    Bytes versions = dynamic_value(DT_VERSYM) != 0 ? bytes_at(dynamic_value(DT_VERSYM)) : Bytes();
    const std::vector<Symbol>& all = dynamic_symbols();
    std::optional<uint64_t> address;
    for (size_t index = 0; index < all.size(); index++) {
        if (!all[index].defined || all[index].name != name) continue;
        address = all[index].address;
        if ((load<uint16_t>(versions, index * 2) & kNotTheDefaultVersion) == 0) break;
    }
    return address;
}

std::vector<Relocation> ElfFile::relocations() const {
    std::vector<Relocation> all;
    for (Bytes table : {dynamic_table(DT_RELA, DT_RELASZ), dynamic_table(DT_JMPREL, DT_PLTRELSZ)}) {
        for (size_t offset = 0; offset + sizeof(Elf64_Rela) <= table.size(); offset += sizeof(Elf64_Rela)) {
            auto entry = load<Elf64_Rela>(table, offset);
            all.push_back({entry.r_offset, static_cast<uint32_t>(ELF64_R_TYPE(entry.r_info)),
                           static_cast<uint32_t>(ELF64_R_SYM(entry.r_info)), entry.r_addend});
        }
    }

    // In the packed table an even word is an address, and an odd one is a map of the 63 words that follow.
    constexpr int64_t kPackedSize = 35;
    constexpr int64_t kPackedTable = 36;
    auto add = [&](uint64_t address) {
        all.push_back({address, R_X86_64_RELATIVE, 0, load<int64_t>(bytes_at(address))});
    };
    uint64_t next = 0;
    for (ByteReader packed(dynamic_table(kPackedTable, kPackedSize), 0); packed.rest().size() >= 8;) {
        auto word = packed.read<uint64_t>();
        if (word % 2 == 0) {
            add(word);
            next = word + 8;
            continue;
        }
        for (unsigned bit = 1; bit < 64; bit++, next += 8)
            if (word >> bit & 1) add(next);
    }
    return all;
}

}  // namespace luge::binary
