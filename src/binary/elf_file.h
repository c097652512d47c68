// A 64-bit x86 ELF file, mapped into memory. Opening one reads only its headers.
//
// No accessor trusts the file: whatever lies outside it comes back empty. All are safe from several threads.
#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/file.h"

namespace luge::binary {

using Bytes = std::span<const uint8_t>;

// Changes whenever the file does.
struct FileIdentity {
    uint64_t device = 0;
    uint64_t inode = 0;
    uint64_t size = 0;
    int64_t modified_ns = 0;
    int64_t changed_ns = 0;

    auto operator<=>(const FileIdentity&) const = default;  // NOLINT(modernize-use-nullptr)
};

// All zeros if there is no such file.
FileIdentity identity_of(const std::filesystem::path& path);

struct Segment {
    uint64_t address;
    uint64_t memory_size;
    uint32_t flags;  // PF_R, PF_W, PF_X
    Bytes bytes;     // the part that is in the file
};

struct Section {
    std::string_view name;
    uint32_t type;
    uint32_t link;
    uint64_t flags;
    uint64_t address;
    Bytes bytes;

    bool contains(uint64_t at) const { return at - address < bytes.size(); }
    bool is_plt() const { return name.starts_with(".plt") || name == ".iplt"; }
};

struct Symbol {
    std::string_view name;
    uint64_t address;
    uint64_t size;
    uint8_t type;     // STT_*
    uint8_t binding;  // STB_*
    bool defined;

    bool is_function() const;
};

struct Relocation {
    uint64_t address;
    uint32_t type;    // R_X86_64_*
    uint32_t symbol;  // an index in dynamic_symbols()
    int64_t addend;
};

class ElfFile {
public:
    // Throws an Error that names the path and the cause, unless this is a sound program or shared library.
    explicit ElfFile(const std::filesystem::path& path);
    // For a file that exists only in memory. Throws an Error too, unless the contents are sound.
    ElfFile(std::filesystem::path name, std::vector<uint8_t> contents);
    ElfFile(ElfFile&&) noexcept;
    ElfFile& operator=(ElfFile&&) noexcept;
    ~ElfFile();

    const std::filesystem::path& path() const { return path_; }
    const FileIdentity& identity() const { return identity_; }
    Bytes contents() const { return contents_; }
    // False once the file has been overwritten in place. Reading it may then raise SIGBUS.
    bool is_intact() const;
    uint64_t entry_point() const { return entry_point_; }
    bool is_position_independent() const { return position_independent_; }
    // True for a program that runs without the dynamic loader, position-independent or not.
    bool is_static() const;
    bool has_text_relocations() const;

    // A name or an id that the file lacks comes back empty.
    std::string build_id() const;  // in hexadecimal
    std::string soname() const;
    std::vector<std::string> needed_libraries() const;
    std::string interpreter() const { return std::string(interpreter_); }

    const std::vector<Segment>& segments() const { return segments_; }  // PT_LOAD, by address
    // The extent of the segments in memory; both are 0 if there are none.
    uint64_t low_address() const { return segments_.empty() ? 0 : segments_.front().address; }
    uint64_t high_address() const {
        return segments_.empty() ? 0 : segments_.back().address + segments_.back().memory_size;
    }
    const std::vector<Section>& sections() const { return sections_; }
    const Section* find_section(std::string_view name) const;
    // The file's bytes from an address to the end of its segment.
    Bytes bytes_at(uint64_t address) const;

    // An address or a tag that the file lacks comes back as 0.
    uint64_t dynamic_address() const { return dynamic_address_; }
    uint64_t unwind_header_address() const { return unwind_header_address_; }
    uint64_t dynamic_value(int64_t tag) const;

    std::vector<Symbol> symbols() const;  // .symtab
    const std::vector<Symbol>& dynamic_symbols() const;
    // The relocations that the loader applies. Packed relative ones are unpacked.
    std::vector<Relocation> relocations() const;
    // The address of a defined dynamic symbol; of its default version, if it has several.
    std::optional<uint64_t> find_export(std::string_view name) const;
    // The symbol that the PLT code at this address leads to, or nothing. That covers each entry's first byte
    // and the address that a lazily bound slot of the GOT holds before its first call.
    std::string import_name_at(uint64_t address) const;

private:
    struct Imports;

    void read_headers();
    void read_program_headers();
    void read_section_headers();
    Bytes file_range(uint64_t offset, uint64_t size, std::string_view what) const;
    Bytes dynamic_table(int64_t address_tag, int64_t size_tag) const;
    size_t count_dynamic_symbols() const;

    std::filesystem::path path_;
    FileIdentity identity_;
    Mapping mapping_;
    std::vector<uint8_t> owned_;
    std::vector<uint8_t> start_;  // a copy of the first bytes, for is_intact()
    Bytes contents_;

    uint64_t entry_point_ = 0;
    bool position_independent_ = false;
    std::string_view interpreter_;
    uint64_t dynamic_address_ = 0;
    uint64_t unwind_header_address_ = 0;
    Bytes dynamic_;
    std::vector<Bytes> notes_;
    std::vector<Segment> segments_;
    std::vector<Section> sections_;
    std::unique_ptr<Imports> imports_;
};

}  // namespace luge::binary
