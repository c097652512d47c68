// The ranges of the units come from the units themselves, because clang writes no `.debug_aranges`.
#include "binary/debug_info.h"

#include <dwarf.h>
#include <fcntl.h>

#include <algorithm>

namespace luge::binary {

bool DebugInfo::present_in(const ElfFile& file) {
    const Section* section = file.find_section(".debug_info");
    if (!section) section = file.find_section(".zdebug_info");
    return section && !section->bytes.empty();
}

DebugInfo::DebugInfo(const ElfFile& file) : descriptor_(::open(file.path().c_str(), O_RDONLY | O_CLOEXEC)) {
    if (descriptor_) dwarf_ = dwarf_begin(descriptor_.descriptor(), DWARF_C_READ);
    if (!dwarf_) return;
    Dwarf_CU* unit = nullptr;
    Dwarf_Die entry;
    while (dwarf_get_units(dwarf_, unit, &unit, nullptr, nullptr, &entry, nullptr) == 0)
        if (entry.addr) add_ranges(entry, units_);
    std::ranges::stable_sort(units_, {}, &Range::address);
}

DebugInfo::~DebugInfo() { dwarf_end(dwarf_); }

void DebugInfo::add_ranges(Dwarf_Die entry, std::vector<Range>& ranges) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;)
        if (start != 0 && start < end) ranges.push_back({start, end, entry});
}

std::optional<Dwarf_Die> DebugInfo::find(const std::vector<Range>& sorted, uint64_t address) {
    auto range = std::ranges::upper_bound(sorted, address, {}, &Range::address);
    if (range == sorted.begin() || address >= (--range)->end) return std::nullopt;
    return range->entry;
}

std::optional<Dwarf_Die> DebugInfo::unit_at(uint64_t address) const { return find(units_, address); }

std::optional<Dwarf_Die> DebugInfo::function_at(uint64_t address) {
    const std::optional<Dwarf_Die> unit = unit_at(address);
    if (!unit) return std::nullopt;
    const auto [known, is_new] = functions_.try_emplace(unit->addr);
    if (is_new) {
        // A function may lie in a namespace, a class, a module or another function.
        for (std::vector<Dwarf_Die> left = children_of(*unit); !left.empty();) {
            Dwarf_Die entry = left.back();
            left.pop_back();
            if (dwarf_tag(&entry) == DW_TAG_subprogram) add_ranges(entry, known->second);
            std::ranges::copy(children_of(entry), std::back_inserter(left));
        }
        std::ranges::stable_sort(known->second, {}, &Range::address);
    }
    return find(known->second, address);
}

std::vector<Dwarf_Die> children_of(Dwarf_Die entry) {
    std::vector<Dwarf_Die> children;
    Dwarf_Die child;
    for (int status = dwarf_child(&entry, &child); status == 0; status = dwarf_siblingof(&child, &child))
        children.push_back(child);
    return children;
}

}  // namespace luge::binary
