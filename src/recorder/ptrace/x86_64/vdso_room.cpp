// All processes have the same vDSO, so Luge works the changes out on its own. The end of the copy is
//
//     | a new .eh_frame_hdr | the code's CIE and FDE | the code |
#include "recorder/ptrace/x86_64/vdso_room.h"

#include <elf.h>
#include <fmt/core.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "recorder/base/live_process.h"
#include "trace/block.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): libgcc's name
extern "C" const char* _Unwind_Find_FDE(const void* address, void* bases);

namespace luge::recorder {
namespace {

using trace::bytes_of;

constexpr uint64_t kPageSize = 4096;

// The form of .eh_frame_hdr that linkers write. Its rows follow, and count from its start.
struct Index {
    static constexpr std::array<uint8_t, 4> kUsualForm = {1, 0x1b, 0x03, 0x3b};

    struct Row {
        int32_t code, rules;
    };

    std::array<uint8_t, 4> form;
    int32_t frames;  // counts from itself
    uint32_t rows;
};

template <typename T>
T value_at(const char* address) {
    T value{};
    std::memcpy(&value, address, sizeof value);
    return value;
}

std::string_view record_at(const char* address) {
    return {address, sizeof(uint32_t) + value_at<uint32_t>(address)};
}

// Luge's own CIE and FDE for the code, as they must be just before a copy of it.
std::pair<std::string, size_t> rules_before(std::string_view code) {
    std::array<void*, 3> bases{};
    const char* found = _Unwind_Find_FDE(code.data(), bases.data());
    if (found == nullptr) return {};
    std::string rules(record_at(found + 4 - value_at<uint32_t>(found + 4)));
    const size_t fde = rules.size();
    rules += record_at(found);
    // The way back to the CIE, and the way to the code.
    const std::array fields = {static_cast<int32_t>(fde + 4), static_cast<int32_t>(rules.size() - fde - 8)};
    std::memcpy(&rules[fde + 4], fields.data(), sizeof fields);
    return {rules, fde};
}

class Vdso {
public:
    explicit Vdso(const char* image) : image_(image), header_(value_at<Elf64_Ehdr>(image)) {}

    uint64_t used() const { return header_.e_shoff + uint64_t{header_.e_shnum} * header_.e_shentsize; }
    uint64_t size() const { return (used() + kPageSize - 1) / kPageSize * kPageSize; }
    std::string_view from(uint64_t offset) const { return {image_ + offset, size() - offset}; }

    // The offset of that program header, or 0.
    uint64_t find(uint32_t type) const {
        for (uint64_t index = 0; index < header_.e_phnum; index++)
            if (const uint64_t at = header_.e_phoff + index * sizeof(Elf64_Phdr); segment(at).p_type == type)
                return at;
        return 0;
    }
    Elf64_Phdr segment(uint64_t at) const { return value_at<Elf64_Phdr>(image_ + at); }

    // The vDSO's own index with one more row, for a place just before the offset `rules`. Empty if it has
    // another form.
    std::string index_with(uint64_t code, uint64_t rules, uint64_t fde) const {
        if (find(PT_GNU_EH_FRAME) == 0) return {};
        const uint64_t old = segment(find(PT_GNU_EH_FRAME)).p_vaddr;
        auto index = value_at<Index>(image_ + old);
        if (index.form != Index::kUsualForm) return {};
        std::vector<Index::Row> rows(index.rows++);
        std::memcpy(rows.data(), image_ + old + sizeof index, rows.size() * sizeof(Index::Row));
        const uint64_t start = rules - sizeof index - index.rows * sizeof(Index::Row);
        const auto shift = static_cast<int32_t>(start - old);
        index.frames -= shift;
        for (Index::Row& row : rows) row = {row.code - shift, row.rules - shift};
        rows.push_back({static_cast<int32_t>(code - start), static_cast<int32_t>(rules + fde - start)});
        return std::string(bytes_of(&index)).append(bytes_of(rows.data(), rows.size()));
    }

private:
    const char* image_;
    Elf64_Ehdr header_;
};

bool write(const File& memory, uint64_t address, std::string_view bytes) {
    return pwrite(memory.descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(address)) ==
           std::ssize(bytes);
}

// What glibc 2.35 and later note of each module for `_dl_find_object`.
struct Extent {
    uint64_t start, end, link_map, index;
};

std::vector<uint64_t> first_words(const File& memory, const Region& region, uint64_t most_bytes) {
    std::vector<uint64_t> words(std::min(region.end - region.start, most_bytes) / sizeof(uint64_t));
    memory.read_at(region.start, {reinterpret_cast<char*>(words.data()), words.size() * sizeof(uint64_t)});
    return words;
}

// That note is among a process's first allocations, so it lies near the start of some mapping.
bool correct_note(const std::vector<Region>& regions, const File& memory, const Extent& old,
                  const Extent& now) {
    for (const Region& region : regions) {
        if ((region.protection & PROT_WRITE) == 0 || region.is_shared || region.path.starts_with('/'))
            continue;
        const std::vector<uint64_t> words = first_words(memory, region, 64 << 10);
        for (size_t at = 0; at + 3 < words.size(); at++) {
            if (words[at] != old.start || words[at + 1] != old.end || words[at + 3] != old.index) continue;
            const uint64_t address = region.start + at * sizeof(uint64_t);
            return write(memory, address + offsetof(Extent, index), bytes_of(&now.index)) &&
                   write(memory, address + offsetof(Extent, end), bytes_of(&now.end));
        }
    }
    return false;
}

// glibc also keeps the end of the highest module, which in a static program is the vDSO. That lies in the
// program's data, or in the part before it that is read-only after relocation.
void correct_highest_end(const std::vector<Region>& regions, const File& memory, uint64_t old, uint64_t now) {
    for (const Region& region : regions) {
        const Region* data = (region.protection & PROT_WRITE) != 0 ? &region : region_at(regions, region.end);
        if (region.is_code || region.is_shared || !region.path.starts_with('/') ||
            region.path.starts_with("/dev/") || data == nullptr || data->path != region.path ||
            (data->protection & PROT_WRITE) == 0)
            continue;
        const std::vector<uint64_t> words = first_words(memory, region, 16 << 20);
        if (const auto found = std::ranges::find(words, old); found != words.end()) {
            write(memory, region.start + (found - words.begin()) * sizeof old, bytes_of(&now));
            return;
        }
    }
}

// Unwinders find the index through the program headers, or through glibc's note of them.
void publish_index(int tid, const File& memory, const Vdso& vdso, uint64_t base, uint64_t index,
                   size_t size) {
    const uint64_t load_at = vdso.find(PT_LOAD), index_at = vdso.find(PT_GNU_EH_FRAME);
    Elf64_Phdr load = vdso.segment(load_at), table = vdso.segment(index_at);
    const std::vector<Region> regions = read_regions(fmt::format("/proc/{}", tid));
    const Extent old{base, base + load.p_memsz, 0, base + table.p_vaddr},
        now{base, base + vdso.size(), 0, base + index};
    if (correct_note(regions, memory, old, now)) correct_highest_end(regions, memory, old.end, now.end);
    load.p_filesz = load.p_memsz = vdso.size();
    table.p_offset = table.p_vaddr = table.p_paddr = index;
    table.p_filesz = table.p_memsz = size;
    write(memory, base + index_at, bytes_of(&table));
    write(memory, base + load_at, bytes_of(&load));
}

}  // namespace

uint64_t install_in_vdso(int tid, const File& memory, std::string_view code) {
    const auto* own = reinterpret_cast<const char*>(getauxval(AT_SYSINFO_EHDR));
    const uint64_t base = auxiliary_value(fmt::format("/proc/{}", tid), AT_SYSINFO_EHDR);
    if (own == nullptr || base == 0) return 0;
    const Vdso vdso(own);
    const uint64_t offset = vdso.size() - code.size();
    std::string present(code.size(), '\0');
    if (memory.read_at(base + offset, present) == present.size() && present == code) return base + offset;

    const auto [rules, fde] = rules_before(code);
    const std::string index = rules.empty() ? "" : vdso.index_with(offset, offset - rules.size(), fde);
    const uint64_t start = offset - rules.size() - index.size();
    present.resize(vdso.size() - start);
    if (start < vdso.segment(vdso.find(PT_LOAD)).p_memsz ||
        memory.read_at(base + start, present) != present.size() || present != vdso.from(start))
        return 0;
    // The section headers give way if they must. They are not loaded, and debuggers do without them.
    if (start < vdso.used()) {
        auto header = value_at<Elf64_Ehdr>(own);
        header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
        if (!write(memory, base, bytes_of(&header))) return 0;
    }
    if (!write(memory, base + start, (index + rules).append(code))) return 0;
    if (!index.empty()) publish_index(tid, memory, vdso, base, start, index.size());
    return base + offset;
}

}  // namespace luge::recorder
