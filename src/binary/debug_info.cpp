// The ranges of the units come from the units themselves, because clang writes no `.debug_aranges`.
#include "binary/debug_info.h"

#include <dwarf.h>
#include <fcntl.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "binary/dwarf_types.h"

namespace luge::binary {
namespace {

// For a skeleton, the unit in its `.dwo` file, if that can be found.
Dwarf_Die whole_unit(Dwarf_Die unit) {
    uint8_t type = 0;
    Dwarf_Die split{};
    dwarf_cu_info(unit.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
    return type == DW_UT_skeleton && split.addr != nullptr ? split : unit;
}

// A function may lie in a namespace, a class, a module or another function. Stops when `visit` returns true.
template <typename Visit>
bool any_below(Dwarf_Die unit, Visit visit) {
    for (std::vector<Dwarf_Die> left = children_of(unit); !left.empty();) {
        const Dwarf_Die entry = left.back();
        left.pop_back();
        if (visit(entry)) return true;
        std::ranges::copy(children_of(entry), std::back_inserter(left));
    }
    return false;
}

bool starts_in_register(Dwarf_Die entry) {
    Dwarf_Attribute attribute;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    return tag_of(entry) == DW_TAG_formal_parameter &&
           dwarf_getlocations(dwarf_attr(&entry, DW_AT_location, &attribute), 0, &base, &start, &end,
                              &operations, &count) > 0 &&
           count > 0 && operations[0].atom >= DW_OP_reg0 && operations[0].atom <= DW_OP_reg31;
}

std::string_view scope_name(Dwarf_Die scope) {
    return tag_of(scope) == DW_TAG_namespace || is_record(scope) ? name_of(scope) : "";
}

}  // namespace

bool DebugInfo::present_in(const ElfFile& file) {
    const Section* section = file.find_section(".debug_info");
    if (!section) section = file.find_section(".zdebug_info");
    return section && !section->bytes.empty();
}

DebugInfo::DebugInfo(const ElfFile& file) : descriptor_(::open(file.path().c_str(), O_RDONLY | O_CLOEXEC)) {
    // An upgrade may have put another file at the path.
    if (descriptor_ && identity_of(file.path()).inode == file.identity().inode)
        dwarf_ = dwarf_begin(descriptor_.descriptor(), DWARF_C_READ);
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
        any_below(whole_unit(*unit), [&ranges = known->second](Dwarf_Die entry) {
            if (tag_of(entry) == DW_TAG_subprogram) add_ranges(entry, ranges);
            return false;
        });
        std::ranges::stable_sort(known->second, {}, &Range::address);
    }
    return find(known->second, address);
}

std::vector<Dwarf_Die> DebugInfo::units() const {
    std::vector<Dwarf_Die> units;
    Dwarf_CU* unit = nullptr;
    Dwarf_Die entry;
    while (dwarf_get_units(dwarf_, unit, &unit, nullptr, nullptr, &entry, nullptr) == 0)
        if (entry.addr) units.push_back(whole_unit(entry));
    return units;
}

bool DebugInfo::keeps_parameters_in_registers(Dwarf_Die function) {
    Dwarf_Die unit;
    if (dwarf_diecu(&function, &unit, nullptr, nullptr) == nullptr) return true;
    const auto [known, is_new] = has_register_parameters_.try_emplace(unit.addr);
    if (is_new) known->second = any_below(unit, starts_in_register);
    return known->second;
}

void DebugInfo::add_definitions(Dwarf_Die scope, int depth) {
    for (Dwarf_Die entry : children_of(scope)) {
        const bool is_definition = is_record(entry) && !has(entry, DW_AT_declaration);
        if (is_definition) definitions_.value().insert({{name_of(entry), scope_name(scope)}, entry});
        if ((is_definition || tag_of(entry) == DW_TAG_namespace) && depth < kDeepestType)
            add_definitions(entry, depth + 1);
    }
}

Dwarf_Die DebugInfo::defined(Dwarf_Die type) {
    if (!is_record(type) || !has(type, DW_AT_declaration) || is_std_string(type)) return type;
    if (!definitions_) {
        definitions_.emplace();
        // dwz moves the types that several files share to a file of their own.
        for (Dwarf* dwarf : {dwarf_, dwarf_getalt(dwarf_)}) {
            Dwarf_CU* unit = nullptr;
            Dwarf_Die entry;
            while (dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &entry, nullptr) == 0)
                if (entry.addr) add_definitions(whole_unit(entry), 0);
        }
    }
    Dwarf_Die* found = nullptr;
    const int count = dwarf_getscopes_die(&type, &found);
    const std::unique_ptr<Dwarf_Die, decltype(&std::free)> scopes(found, &std::free);
    const auto [first, end] =
        definitions_->equal_range({name_of(type), count > 1 ? scope_name(found[1]) : ""});
    // In C, two units may give one name to different structures.
    for (auto other = first; other != end; ++other)
        for (unsigned attribute : {DW_AT_byte_size, DW_AT_decl_line})
            if (number_of(other->second, attribute) != number_of(first->second, attribute)) return type;
    return first != end ? first->second : type;
}

std::vector<Dwarf_Die> children_of(Dwarf_Die entry) {
    std::vector<Dwarf_Die> children;
    Dwarf_Die child;
    for (int status = dwarf_child(&entry, &child); status == 0; status = dwarf_siblingof(&child, &child))
        children.push_back(child);
    return children;
}

}  // namespace luge::binary
