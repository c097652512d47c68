// Source positions, through libdw. The ranges of the units come from the units themselves, because clang
// writes no `.debug_aranges`.
#include "binary/source_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>

#include <algorithm>

namespace luge::binary {
namespace {

// The first row for an address is the function's own line. Later ones can be of code inlined into it.
Dwarf_Line* first_line_at(Dwarf_Die& unit, uint64_t address) {
    Dwarf_Lines* lines = nullptr;
    size_t count = 0;
    if (dwarf_getsrclines(&unit, &lines, &count) != 0) return nullptr;
    auto address_of = [&](size_t index) {
        Dwarf_Addr result = 0;
        dwarf_lineaddr(dwarf_onesrcline(lines, index), &result);
        return result;
    };
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (address_of(middle) < address)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && address_of(low) == address; low++) {
        bool ends_sequence = false;
        dwarf_lineendsequence(dwarf_onesrcline(lines, low), &ends_sequence);
        if (!ends_sequence) return dwarf_onesrcline(lines, low);
    }
    return dwarf_getsrc_die(&unit, address);
}

}  // namespace

bool SourceLines::present_in(const ElfFile& file) {
    const Section* section = file.find_section(".debug_info");
    if (!section) section = file.find_section(".zdebug_info");
    return section && !section->bytes.empty();
}

SourceLines::SourceLines(const ElfFile& file)
    : descriptor_(::open(file.path().c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_) dwarf_ = dwarf_begin(descriptor_.descriptor(), DWARF_C_READ);
    if (!dwarf_) return;
    Dwarf_CU* unit = nullptr;
    Dwarf_Die die;
    while (dwarf_get_units(dwarf_, unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
        Dwarf_Addr base = 0;
        Dwarf_Addr start = 0;
        Dwarf_Addr end = 0;
        if (!die.addr) continue;
        for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;)
            if (start != 0 && start < end) ranges_.push_back({start, end, dwarf_dieoffset(&die)});
    }
    std::ranges::stable_sort(ranges_, {}, &UnitRange::address);
}

SourceLines::~SourceLines() { dwarf_end(dwarf_); }

std::optional<SourcePosition> SourceLines::at(uint64_t address) {
    auto range = std::ranges::upper_bound(ranges_, address, {}, &UnitRange::address);
    Dwarf_Die unit;
    if (range == ranges_.begin() || address >= (--range)->end || !dwarf_offdie(dwarf_, range->unit, &unit))
        return std::nullopt;
    Dwarf_Line* line = first_line_at(unit, address);
    const char* name = line ? dwarf_linesrc(line, nullptr, nullptr) : nullptr;
    int number = 0;
    if (!name || dwarf_lineno(line, &number) != 0) return std::nullopt;

    Dwarf_Attribute attribute;
    const char* folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
    std::filesystem::path path = name;
    if (folder && folder[0] == '/') path = folder / path;
    return SourcePosition{path.lexically_normal().string(), static_cast<uint32_t>(number)};
}

}  // namespace luge::binary
