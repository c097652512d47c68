// Sections, symbols, relocations and landing pads, read a second time.
#include "patch/verifier/elf_reader.h"

#include <dwarf.h>
#include <fcntl.h>

#include <algorithm>
#include <cstdlib>
#include <map>

namespace luge::verifier {
namespace {

constexpr uint32_t kPackedRelocations = 19;  // SHT_RELR

struct Cursor {
    Bytes bytes;
    uint64_t address;

    uint64_t fixed(size_t size) {
        if (size > bytes.size()) throw Error("an unwind or exception table is cut short at {:#x}", address);
        uint64_t value = 0;
        std::memcpy(&value, bytes.data(), size);
        bytes = bytes.subspan(size);
        address += size;
        return value;
    }

    uint64_t leb() {
        uint64_t value = 0;
        for (uint64_t shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
            byte = fixed(1);
            value |= (byte & 0x7f) << shift % 64;
        }
        return value;
    }

    uint64_t pointer(uint64_t encoding) {
        if (encoding == DW_EH_PE_omit) return 0;
        uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? address : 0;
        uint64_t format = encoding & 0x0f;
        uint64_t value = format == DW_EH_PE_uleb128  ? leb()
                         : format == DW_EH_PE_udata4 ? fixed(4)
                         : format == DW_EH_PE_sdata4 ? static_cast<int32_t>(fixed(4))
                                                     : fixed(8);
        return value == 0 ? 0 : base + value;
    }
};

struct Encodings {
    uint64_t address = DW_EH_PE_absptr;
    uint64_t exception_table = DW_EH_PE_omit;
};

Encodings encodings_of(const Dwarf_CIE& common) {
    Encodings encodings;
    Cursor data{{common.augmentation_data, common.augmentation_data_size}, 0};
    for (char letter : std::string_view(common.augmentation)) {
        if (letter == 'P') data.pointer(data.fixed(1));
        if (letter == 'L') encodings.exception_table = data.fixed(1);
        if (letter == 'R') encodings.address = data.fixed(1);
    }
    return encodings;
}

void add_landing_pads(Cursor table, uint64_t function, std::vector<uint64_t>& pads) {
    uint64_t base = table.pointer(table.fixed(1));
    if (table.fixed(1) != DW_EH_PE_omit) table.leb();
    uint64_t encoding = table.fixed(1);
    uint64_t size = table.leb();
    for (uint64_t end = table.address + size; table.address < end; table.leb()) {
        table.pointer(encoding);
        table.pointer(encoding);
        if (uint64_t offset = table.pointer(encoding)) pads.push_back((base != 0 ? base : function) + offset);
    }
}

}  // namespace

ElfReader::ElfReader(const std::filesystem::path& path) : file_(File::open(path, O_RDONLY)) {
    elf_version(EV_CURRENT);
    elf_.reset(elf_begin(file_.descriptor(), ELF_C_READ_MMAP, nullptr));
    GElf_Ehdr header;
    size_t names = 0;
    if (!gelf_getehdr(elf_.get(), &header) || elf_getshdrstrndx(elf_.get(), &names) != 0 || names == 0)
        throw Error("{} has no section headers to verify by", path.string());
    has_fixed_place_ = header.e_type == ET_EXEC;
    for (Elf_Scn* handle = nullptr; (handle = elf_nextscn(elf_.get(), handle));) {
        Section section{.data = elf_getdata(handle, nullptr)};
        if (!gelf_getshdr(handle, &section.header) || !section.data || !section.data->d_buf) continue;
        if (const char* name = elf_strptr(elf_.get(), names, section.header.sh_name)) section.name = name;
        sections_.push_back(section);
    }
    rules_.reset(dwarf_getcfi_elf(elf_.get()));
}

const ElfReader::Section* ElfReader::section_named(std::string_view name) const {
    auto found = std::ranges::find(sections_, name, &Section::name);
    return found == sections_.end() ? nullptr : &*found;
}

const ElfReader::Section* ElfReader::loaded_section_at(uint64_t address) const {
    for (const Section& section : sections_)
        if ((section.header.sh_flags & SHF_ALLOC) && section.holds(address)) return &section;
    return nullptr;
}

Bytes ElfReader::bytes_at(uint64_t address) const {
    const Section* section = loaded_section_at(address);
    return section ? section->bytes().subspan(address - section->header.sh_addr) : Bytes();
}

Bytes ElfReader::contents() const {
    size_t size = 0;
    const char* start = elf_rawfile(elf_.get(), &size);
    return {reinterpret_cast<const uint8_t*>(start), size};
}

std::vector<uint64_t> ElfReader::function_symbols() const {
    std::vector<uint64_t> addresses;
    for (const Section& section : sections_) {
        if (section.header.sh_type != SHT_SYMTAB && section.header.sh_type != SHT_DYNSYM) continue;
        GElf_Sym symbol;
        for (int index = 0; gelf_getsym(section.data, index, &symbol); index++) {
            const char* name = elf_strptr(elf_.get(), section.header.sh_link, symbol.st_name);
            bool is_part = name && std::string_view(name).find(".cold") != std::string_view::npos;
            const int type = GELF_ST_TYPE(symbol.st_info);
            if ((type == STT_FUNC || type == STT_GNU_IFUNC) && symbol.st_shndx != SHN_UNDEF && !is_part)
                addresses.push_back(symbol.st_value);
        }
    }
    return addresses;
}

std::vector<uint64_t> ElfReader::relocated_pointers() const {
    std::vector<uint64_t> pointers;
    const Section* symbols = section_named(".dynsym");
    for (const Section& section : sections_) {
        if ((section.header.sh_flags & SHF_ALLOC) == 0) continue;
        GElf_Rela entry;
        for (int index = 0; section.header.sh_type == SHT_RELA && gelf_getrela(section.data, index, &entry);
             index++) {
            GElf_Sym symbol;
            if (GELF_R_TYPE(entry.r_info) == R_X86_64_RELATIVE)
                pointers.push_back(entry.r_addend);
            else if (GELF_R_TYPE(entry.r_info) == R_X86_64_64 && symbols &&
                     gelf_getsym(symbols->data, static_cast<int>(GELF_R_SYM(entry.r_info)), &symbol) &&
                     symbol.st_shndx != SHN_UNDEF)
                pointers.push_back(symbol.st_value + entry.r_addend);
        }
        if (section.header.sh_type != kPackedRelocations) continue;
        uint64_t next = 0;
        for (size_t offset = 0; offset < section.bytes().size(); offset += 8) {
            auto word = value_at<uint64_t>(section.bytes(), offset);
            bool is_map = word & 1;
            if (!is_map) next = word;
            for (uint64_t bits = is_map ? word >> 1 : 1, at = next; bits != 0; bits >>= 1, at += 8)
                if (bits & 1) pointers.push_back(value_at<uint64_t>(bytes_at(at)));
            next += is_map ? 63 * 8 : 8;
        }
    }
    return pointers;
}

ElfReader::UnwindFacts ElfReader::read_unwind_facts() const {
    UnwindFacts facts;
    const Section* section = section_named(".eh_frame");
    if (!section) return facts;
    const auto* ident = reinterpret_cast<const unsigned char*>(elf_getident(elf_.get(), nullptr));
    std::map<Dwarf_Off, Encodings> common;
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0;
         dwarf_next_cfi(ident, section->data, true, offset, &next, &entry) == 0; offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            common[offset] = encodings_of(entry.cie);
            continue;
        }
        Encodings encodings = common[entry.fde.CIE_pointer];
        Cursor fields{{entry.fde.start, entry.fde.end},
                      section->header.sh_addr + (entry.fde.start - section->bytes().data())};
        uint64_t start = fields.pointer(encodings.address);
        uint64_t size = fields.pointer(encodings.address & 0x0f);
        if (size == 0) continue;
        facts.boundaries.insert(facts.boundaries.end(), {start, start + size});
        if (encodings.exception_table == DW_EH_PE_omit) continue;
        fields.leb();
        if (uint64_t table = fields.pointer(encodings.exception_table))
            add_landing_pads({bytes_at(table), table}, start, facts.landing_pads);
    }
    return facts;
}

std::optional<bool> ElfReader::is_frameless(uint64_t address) const {
    constexpr Dwarf_Word kRsp = 7;
    Dwarf_Frame* frame = nullptr;
    if (!rules_ || dwarf_cfi_addrframe(rules_.get(), address, &frame) != 0) return std::nullopt;
    std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owner(frame, &std::free);
    Dwarf_Op* rule = nullptr;
    size_t length = 0;
    return dwarf_frame_cfa(frame, &rule, &length) == 0 && length == 1 && rule->atom == DW_OP_bregx &&
           rule->number == kRsp && rule->number2 == 8;
}

}  // namespace luge::verifier
