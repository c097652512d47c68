#include "binary/source_lines.h"

#include <dwarf.h>

#include "binary/debug_info.h"
#include "binary/dwarf_source.h"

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

std::string full_path(Dwarf_Die& unit, const char* name) {
    Dwarf_Attribute attribute;
    const char* folder = dwarf_formstring(dwarf_attr_integrate(&unit, DW_AT_comp_dir, &attribute));
    std::filesystem::path path = name;
    if (folder && folder[0] == '/') path = folder / path;
    return path.lexically_normal();
}

std::optional<SourceLocation> location_of(Dwarf_Die& unit, Dwarf_Line* line) {
    const char* name = line ? dwarf_linesrc(line, nullptr, nullptr) : nullptr;
    int number = 0;
    if (!name || dwarf_lineno(line, &number) != 0) return std::nullopt;
    return SourceLocation{full_path(unit, name), static_cast<uint32_t>(number)};
}

std::vector<Dwarf_Die> inlined_scopes(DebugInfo& debug_info, uint64_t address) {
    std::vector<Dwarf_Die> calls;
    for (std::optional<Dwarf_Die> scope = debug_info.function_at(address); scope;) {
        for (Dwarf_Die inner : children_of(*std::exchange(scope, std::nullopt))) {
            if (dwarf_haspc(&inner, address) != 1) continue;
            if (dwarf_tag(&inner) == DW_TAG_inlined_subroutine) calls.push_back(inner);
            scope = inner;
            break;
        }
    }
    return calls;
}

SourceLocation place_of_call(Dwarf_Die& call) {
    Dwarf_Attribute attribute;
    Dwarf_Die unit;
    Dwarf_Files* files = nullptr;
    Dwarf_Word file = 0;
    Dwarf_Word line = 0;
    if (dwarf_formudata(dwarf_attr(&call, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(&call, DW_AT_call_line, &attribute), &line) != 0 ||
        dwarf_diecu(&call, &unit, nullptr, nullptr) == nullptr ||
        dwarf_getsrcfiles(&unit, &files, nullptr) != 0)
        return {};
    const char* name = dwarf_filesrc(files, file, nullptr, nullptr);
    return name != nullptr ? SourceLocation{full_path(unit, name), static_cast<uint32_t>(line)}
                           : SourceLocation();
}

}  // namespace

std::string symbol_of(Dwarf_Die function) {
    Dwarf_Attribute attribute;
    for (unsigned name : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name})
        if (const char* text = dwarf_formstring(dwarf_attr_integrate(&function, name, &attribute)))
            return text;
    return "(inlined)";
}

// libdw's dwarf_decl_file takes file 0 for none, though DWARF 5 uses it.
SourceLocation declared_location(Dwarf_Die function) {
    Dwarf_Attribute attribute;
    Dwarf_Word index = 0;
    Dwarf_Die unit;
    Dwarf_Files* files = nullptr;
    int line = 0;
    if (dwarf_formudata(dwarf_attr_integrate(&function, DW_AT_decl_file, &attribute), &index) != 0 ||
        dwarf_cu_die(attribute.cu, &unit, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) == nullptr ||
        dwarf_getsrcfiles(&unit, &files, nullptr) != 0 || dwarf_decl_line(&function, &line) != 0 || line <= 0)
        return {};
    const char* name = dwarf_filesrc(files, index, nullptr, nullptr);
    return name != nullptr ? SourceLocation{full_path(unit, name), static_cast<uint32_t>(line)}
                           : SourceLocation();
}

std::optional<SourceLocation> function_location(const DebugInfo& debug_info, uint64_t address) {
    std::optional<Dwarf_Die> unit = debug_info.unit_at(address);
    return unit ? location_of(*unit, first_line_at(*unit, address)) : std::nullopt;
}

std::optional<SourceLocation> instruction_location(const DebugInfo& debug_info, uint64_t address) {
    std::optional<Dwarf_Die> unit = debug_info.unit_at(address);
    return unit ? location_of(*unit, dwarf_getsrc_die(&*unit, address)) : std::nullopt;
}

std::vector<std::string> inlined_functions(DebugInfo& debug_info, uint64_t address) {
    std::vector<std::string> symbols;
    for (Dwarf_Die& call : inlined_scopes(debug_info, address)) symbols.push_back(symbol_of(call));
    return symbols;
}

std::vector<InlinedCall> inlined_calls(DebugInfo& debug_info, uint64_t address) {
    std::vector<InlinedCall> calls;
    for (Dwarf_Die& call : inlined_scopes(debug_info, address))
        calls.push_back({symbol_of(call), place_of_call(call)});
    return calls;
}

}  // namespace luge::binary
