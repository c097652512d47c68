// The verifier's own view of a file, through libelf and libdw.
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include <cstring>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "patch/verifier/disassembly.h"
#include "support/file.h"

namespace luge::verifier {

template <typename T>
T value_at(Bytes bytes, size_t offset = 0) {
    T value{};
    if (offset + sizeof value <= bytes.size()) std::memcpy(&value, &bytes[offset], sizeof value);
    return value;
}

class ElfReader {
public:
    struct Section {
        std::string_view name;
        GElf_Shdr header;
        Elf_Data* data;

        Bytes bytes() const { return {static_cast<const uint8_t*>(data->d_buf), data->d_size}; }
        bool is_code() const { return (header.sh_flags & SHF_EXECINSTR) != 0; }
        bool holds(uint64_t address) const { return address - header.sh_addr < data->d_size; }
    };

    struct UnwindFacts {
        std::vector<uint64_t> boundaries;  // where each described range starts and ends
        std::vector<uint64_t> landing_pads;
    };

    explicit ElfReader(const std::filesystem::path& path);

    bool has_fixed_place() const { return has_fixed_place_; }
    const std::vector<Section>& sections() const { return sections_; }  // those with contents
    const Section* section_named(std::string_view name) const;
    const Section* loaded_section_at(uint64_t address) const;
    Bytes bytes_at(uint64_t address) const;  // up to the end of the section

    Bytes contents() const;

    std::vector<uint64_t> function_symbols() const;
    std::vector<uint64_t> relocated_pointers() const;
    UnwindFacts read_unwind_facts() const;
    // Whether the return address is on top of the stack. Nothing where there are no unwind rules.
    std::optional<bool> is_frameless(uint64_t address) const;

private:
    File file_;
    std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, &elf_end};
    std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> rules_{nullptr, &dwarf_cfi_end};
    bool has_fixed_place_ = false;
    std::vector<Section> sections_;
};

}  // namespace luge::verifier
