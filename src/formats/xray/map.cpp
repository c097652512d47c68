#include "formats/xray/map.h"

#include <elf.h>

#include <array>

#include "support/text.h"
#include "trace/block.h"

namespace luge::formats::xray {
namespace {

using trace::bytes_of;

// The addresses are made up, since the functions may come from many files or be phases.
constexpr uint64_t kBase = 0x400000;
constexpr uint64_t kHeaderBytes = 128;
constexpr uint64_t kFunctionBytes = 16;
constexpr uint8_t kMapVersion = 2;  // each address is relative to its own field

uint64_t address_of(size_t index) { return kBase + kHeaderBytes + index * kFunctionBytes; }

struct MapEntry {
    uint64_t sled;
    uint64_t function;
    uint8_t kind = 0;
    uint8_t always_instrumented = 1;
    uint8_t version = kMapVersion;
    std::array<uint8_t, 13> unused{};
};

// In a symbol, `@` starts the version.
std::string symbol_of(const trace::Name& name) {
    std::string symbol;
    for (char letter : printable(name.symbol.empty() ? name.text : name.symbol))
        symbol.append(letter == '@' ? "\\x40" : std::string_view(&letter, 1));
    return symbol;
}

class ElfWriter {
public:
    // The sections in the order in which they are added.
    enum Section : uint16_t { kText = 1, kMap, kSymbols, kStrings };

    uint64_t next_address() const { return kBase + kHeaderBytes + body_.size(); }

    uint32_t add_string(std::string_view text) {
        const uint32_t offset = strings_.size();
        strings_.append(text).push_back(0);
        return offset;
    }

    void add_section(std::string_view name, Elf64_Shdr header, const std::string& bytes) {
        header.sh_name = add_string(name);
        header.sh_addr = (header.sh_flags & SHF_ALLOC) != 0 ? next_address() : 0;
        header.sh_offset = next_address() - kBase;
        header.sh_size = bytes.size();
        header.sh_addralign = 8;
        sections_.push_back(header);
        body_ += bytes;
        body_.resize((body_.size() + 7) / 8 * 8);
    }

    void finish(Output& output) {
        add_section(".strtab", {.sh_type = SHT_STRTAB}, strings_);
        const uint64_t size = next_address() - kBase;
        const Elf64_Ehdr header{
            .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
            .e_type = ET_EXEC,
            .e_machine = EM_X86_64,
            .e_version = EV_CURRENT,
            .e_phoff = sizeof(Elf64_Ehdr),
            .e_shoff = size,
            .e_ehsize = sizeof(Elf64_Ehdr),
            .e_phentsize = sizeof(Elf64_Phdr),
            .e_phnum = 1,
            .e_shentsize = sizeof(Elf64_Shdr),
            .e_shnum = static_cast<uint16_t>(sections_.size()),
            .e_shstrndx = kStrings};
        const Elf64_Phdr segment{PT_LOAD, PF_R, 0, kBase, kBase, size, size, 1};
        std::string start = std::string(bytes_of(&header)).append(bytes_of(&segment));
        start.resize(kHeaderBytes);
        output.write(start);
        output.write(body_);
        output.write(bytes_of(sections_.data(), sections_.size()));
    }

private:
    std::string body_;
    std::string strings_{'\0'};
    std::vector<Elf64_Shdr> sections_{1};
};

}  // namespace

void write_yaml_map(Functions functions, Output& output) {
    output.write(functions.empty() ? "--- []\n" : "---\n");
    for (size_t index = 0; index < functions.size(); index++) {
        output.print(
            "- {{ id: {0}, address: {1:#x}, function: {1:#x}, kind: function-enter, always-instrument: true, "
            "function-name: {2}, version: {3} }}\n",
            index + 1, address_of(index), json_string(functions[index]->text), kMapVersion);
    }
    output.write("...\n");
}

void write_elf_map(Functions functions, Output& output) {
    constexpr char kTrap = '\xcc';
    ElfWriter file;
    file.add_section(".text", {.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR},
                     std::string(functions.size() * kFunctionBytes, kTrap));
    std::string map;
    std::string symbols(sizeof(Elf64_Sym), 0);
    for (size_t index = 0; index < functions.size(); index++) {
        const uint64_t distance = address_of(index) - (file.next_address() + map.size());
        const MapEntry entry{distance, distance - offsetof(MapEntry, function)};
        map += bytes_of(&entry);
        const Elf64_Sym symbol{.st_name = file.add_string(symbol_of(*functions[index])),
                               .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                               .st_shndx = ElfWriter::kText,
                               .st_value = address_of(index),
                               .st_size = kFunctionBytes};
        symbols += bytes_of(&symbol);
    }
    file.add_section("xray_instr_map", {.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC}, map);
    file.add_section(".symtab",
                     {.sh_type = SHT_SYMTAB,
                      .sh_link = ElfWriter::kStrings,
                      .sh_info = 1,
                      .sh_entsize = sizeof(Elf64_Sym)},
                     symbols);
    file.finish(output);
}

}  // namespace luge::formats::xray
