// Opens an ELF file and checks its headers.
#include "binary/elf_file.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "binary/byte_reader.h"
#include "binary/imports.h"
#include "support/error.h"

namespace luge::binary {
namespace {

int64_t nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

std::string find_build_id(Bytes notes) {
    ByteReader reader(notes, 0);
    auto padded = [](uint64_t size) { return (size + 3) & ~uint64_t{3}; };
    while (!reader.at_end()) {
        auto header = reader.read<Elf64_Nhdr>();
        Bytes name = reader.take(padded(header.n_namesz)).rest();
        Bytes value = reader.take(padded(header.n_descsz)).rest();
        if (!reader.ok() || header.n_type != NT_GNU_BUILD_ID || text_at(name, 0) != "GNU") continue;
        std::string text;
        for (uint8_t byte : value.first(header.n_descsz)) text += fmt::format("{:02x}", byte);
        return text;
    }
    return {};
}

FileIdentity identity_from(const struct stat& status) {
    return {status.st_dev, status.st_ino, static_cast<uint64_t>(status.st_size), nanoseconds(status.st_mtim),
            nanoseconds(status.st_ctim)};
}

}  // namespace

FileIdentity identity_of(const std::filesystem::path& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 ? identity_from(status) : FileIdentity();
}

ElfFile::ElfFile(const std::filesystem::path& path) : path_(path) {
    // O_NONBLOCK, or opening a pipe would wait for a writer.
    File file = File::open(path, O_RDONLY | O_NONBLOCK);
    struct stat status {};
    if (fstat(file.descriptor(), &status) != 0 || !S_ISREG(status.st_mode))
        throw Error("{} is not a regular file", path.string());
    identity_ = identity_from(status);
    mapping_ = Mapping(file, 0, identity_.size, PROT_READ, MAP_PRIVATE);
    contents_ = {mapping_.data(), mapping_.size()};
    read_headers();
    // is_intact() compares the start of the file, which holds the headers and the build id.
    constexpr size_t kRememberedBytes = 1024;
    start_.assign(contents_.begin(),
                  contents_.begin() + static_cast<ptrdiff_t>(std::min(contents_.size(), kRememberedBytes)));
}

bool ElfFile::is_intact() const {
    if (mapping_.size() == 0) return true;
    const size_t page_size = getpagesize();
    uint8_t* last_page = mapping_.data() + (mapping_.size() - 1) / page_size * page_size;
    const bool is_cut = madvise(last_page, 1, MADV_POPULATE_READ) != 0 && errno == EFAULT;
    return !is_cut && std::ranges::equal(start_, contents_.first(start_.size()));
}

ElfFile::ElfFile(std::filesystem::path name, std::vector<uint8_t> contents)
    : path_(std::move(name)), owned_(std::move(contents)), contents_(owned_) {
    read_headers();
}

ElfFile::ElfFile(ElfFile&&) noexcept = default;
ElfFile& ElfFile::operator=(ElfFile&&) noexcept = default;
ElfFile::~ElfFile() = default;

void ElfFile::read_headers() {
    std::string name = path_.string();
    if (contents_.size() < SELFMAG || std::memcmp(contents_.data(), ELFMAG, SELFMAG) != 0)
        throw Error("{} is not an ELF file; name a compiled program or shared library", name);
    if (load<uint8_t>(contents_, EI_CLASS) == ELFCLASS32)
        throw Error("{} is a 32-bit file; Luge traces only x86-64 code, so use a 64-bit build", name);
    auto header = load<Elf64_Ehdr>(file_range(0, sizeof(Elf64_Ehdr), "header"));
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        header.e_machine != EM_X86_64)
        throw Error("{} is for another kind of processor; Luge traces only x86-64 code", name);
    if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
        throw Error("{} is {}, not a program or shared library", name,
                    header.e_type == ET_REL    ? "an object file"
                    : header.e_type == ET_CORE ? "a core dump"
                                               : "an unknown kind of ELF file");
    if (header.e_phnum == 0 || header.e_phentsize != sizeof(Elf64_Phdr))
        throw Error("{} is malformed: it has no valid program headers", name);
    entry_point_ = header.e_entry;
    position_independent_ = header.e_type == ET_DYN;
    imports_ = std::make_unique<Imports>();
    read_section_headers();
    read_program_headers();
}

Bytes ElfFile::file_range(uint64_t offset, uint64_t size, std::string_view what) const {
    if (size == 0) return {};
    if (offset > contents_.size() || size > contents_.size() - offset)
        throw Error("{} is truncated or malformed: it ends before its {}", path_.string(), what);
    return contents_.subspan(offset, size);
}

void ElfFile::read_program_headers() {
    auto header = load<Elf64_Ehdr>(contents_);
    Bytes table = file_range(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr), "program headers");
    // Some tools leave a debug file the segments of its program, whose contents it does not have.
    const Section* text = find_section(".text");
    if (text && text->type == SHT_NOBITS) return;

    for (size_t offset = 0; offset < table.size(); offset += sizeof(Elf64_Phdr)) {
        auto entry = load<Elf64_Phdr>(table, offset);
        auto bytes = [&] { return file_range(entry.p_offset, entry.p_filesz, "last segment"); };
        switch (entry.p_type) {
            case PT_LOAD:
                if (entry.p_filesz > entry.p_memsz || entry.p_vaddr + entry.p_memsz < entry.p_vaddr ||
                    (!segments_.empty() &&
                     entry.p_vaddr < segments_.back().address + segments_.back().memory_size))
                    throw Error("{} is malformed: its segments overlap or have impossible sizes",
                                path_.string());
                segments_.push_back({entry.p_vaddr, entry.p_memsz, entry.p_flags, bytes()});
                break;
            case PT_DYNAMIC:
                dynamic_address_ = entry.p_vaddr;
                dynamic_ = bytes();
                break;
            case PT_INTERP:
                interpreter_ = text_at(bytes(), 0);
                break;
            case PT_NOTE:
                notes_.push_back(bytes());
                break;
            case PT_GNU_EH_FRAME:
                unwind_header_address_ = entry.p_vaddr;
                break;
            default:
                break;
        }
    }
    if (segments_.empty()) throw Error("{} is malformed: it has nothing to load", path_.string());
}

// The loader ignores section headers, so a file with damaged ones is read as if it had none.
void ElfFile::read_section_headers() {
    auto header = load<Elf64_Ehdr>(contents_);
    if (header.e_shoff == 0 || header.e_shoff > contents_.size() || header.e_shentsize != sizeof(Elf64_Shdr))
        return;
    Bytes table = contents_.subspan(header.e_shoff);
    auto entry_at = [&](uint64_t index) { return load<Elf64_Shdr>(table, index * sizeof(Elf64_Shdr)); };
    auto bytes_of = [&](const Elf64_Shdr& entry) {
        bool present = entry.sh_type != SHT_NOBITS && entry.sh_offset <= contents_.size() &&
                       entry.sh_size <= contents_.size() - entry.sh_offset;
        return present ? contents_.subspan(entry.sh_offset, entry.sh_size) : Bytes();
    };
    // Values too large for the file's header are kept in that of the first section.
    uint64_t count = header.e_shnum != 0 ? header.e_shnum : entry_at(0).sh_size;
    uint64_t names_index = header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : entry_at(0).sh_link;
    if (count > table.size() / sizeof(Elf64_Shdr)) return;
    Bytes names = bytes_of(entry_at(names_index));
    for (uint64_t index = 0; index < count; index++) {
        Elf64_Shdr entry = entry_at(index);
        sections_.push_back({text_at(names, entry.sh_name), entry.sh_type, entry.sh_link, entry.sh_flags,
                             entry.sh_addr, bytes_of(entry)});
    }
}

const Section* ElfFile::find_section(std::string_view name) const {
    auto found = std::ranges::find(sections_, name, &Section::name);
    return found == sections_.end() ? nullptr : &*found;
}

Bytes ElfFile::bytes_at(uint64_t address) const {
    for (const Segment& segment : segments_)
        if (address - segment.address < segment.bytes.size())
            return segment.bytes.subspan(address - segment.address);
    return {};
}

uint64_t ElfFile::dynamic_value(int64_t tag) const {
    for (size_t offset = 0;; offset += sizeof(Elf64_Dyn)) {
        auto entry = load<Elf64_Dyn>(dynamic_, offset);
        if (entry.d_tag == DT_NULL) return 0;
        // DT_TEXTREL has no value, and counts by being present.
        if (entry.d_tag == tag) return tag == DT_TEXTREL ? 1 : entry.d_un.d_val;
    }
}

bool ElfFile::is_static() const {
    return interpreter_.empty() && (!position_independent_ || (dynamic_value(DT_FLAGS_1) & DF_1_PIE) != 0);
}

bool ElfFile::has_text_relocations() const {
    return dynamic_value(DT_TEXTREL) != 0 || (dynamic_value(DT_FLAGS) & DF_TEXTREL) != 0;
}

std::string ElfFile::build_id() const {
    if (const Section* section = find_section(".note.gnu.build-id")) return find_build_id(section->bytes);
    for (Bytes notes : notes_)
        if (std::string id = find_build_id(notes); !id.empty()) return id;
    return {};
}

std::string ElfFile::soname() const {
    uint64_t offset = dynamic_value(DT_SONAME);
    return offset == 0 ? std::string() : std::string(text_at(dynamic_table(DT_STRTAB, DT_STRSZ), offset));
}

std::vector<std::string> ElfFile::needed_libraries() const {
    std::vector<std::string> names;
    for (size_t offset = 0;; offset += sizeof(Elf64_Dyn)) {
        const auto entry = load<Elf64_Dyn>(dynamic_, offset);
        if (entry.d_tag == DT_NULL) return names;
        if (entry.d_tag == DT_NEEDED)
            names.emplace_back(text_at(dynamic_table(DT_STRTAB, DT_STRSZ), entry.d_un.d_val));
    }
}

Bytes ElfFile::dynamic_table(int64_t address_tag, int64_t size_tag) const {
    Bytes bytes = bytes_at(dynamic_value(address_tag));
    return bytes.first(std::min(bytes.size(), dynamic_value(size_tag)));
}

}  // namespace luge::binary
