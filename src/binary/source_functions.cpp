#include "binary/source_functions.h"

#include <dwarf.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "binary/compiler.h"
#include "binary/dwarf_source.h"
#include "binary/dwarf_types.h"

namespace luge::binary {
namespace {

using Body = SourceFunction::Body;

Body body_of(Dwarf_Die function) {
    Body body;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    // A linker leaves the address 0 for code that it has dropped.
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&function, next, &base, &start, &end)) > 0;)
        if (start != 0 && start < end) body.push_back({start, end});
    return body;
}

bool is_inlined_somewhere(Dwarf_Die function) {
    const uint64_t how = number_of(function, DW_AT_inline).value_or(DW_INL_not_inlined);
    return how == DW_INL_inlined || how == DW_INL_declared_inlined;
}

// LLVM lists the calls of a function only if it has optimised it.
bool is_optimised_by_llvm(Dwarf_Die function) {
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    const char* producer = dwarf_formstring(
        dwarf_attr_integrate(dwarf_diecu(&function, &unit, nullptr, nullptr), DW_AT_producer, &attribute));
    return (producer == nullptr || !std::string_view(producer).starts_with("GNU ")) &&
           (has(function, DW_AT_call_all_calls) || has(function, DW_AT_GNU_all_call_sites));
}

class Gatherer {
public:
    void add_scope(Dwarf_Die scope) {
        for (std::vector<Dwarf_Die> left = {scope}; !left.empty();) {
            const Dwarf_Die entry = left.back();
            left.pop_back();
            if (tag_of(entry) == DW_TAG_subprogram) add_function(entry);
            std::ranges::copy(children_of(entry), std::back_inserter(left));
        }
    }

    std::vector<SourceFunction> functions;

private:
    void add_function(Dwarf_Die entry) {
        if (is_inlined_somewhere(entry)) function_for(entry).was_inlined = true;
        const Body body = body_of(entry);
        if (body.empty()) return;
        bool makes_calls = false;
        for (std::vector<Dwarf_Die> left = children_of(entry); !left.empty();) {
            const Dwarf_Die inner = left.back();
            left.pop_back();
            const int tag = tag_of(inner);
            makes_calls |= tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site;
            if (tag == DW_TAG_inlined_subroutine) {
                std::vector<Body>& hosts = function_for(inner).hosts;
                if (hosts.empty() || hosts.back()[0].address != body[0].address) hosts.push_back(body);
            }
            if (tag != DW_TAG_subprogram) std::ranges::copy(children_of(inner), std::back_inserter(left));
        }
        SourceFunction& function = function_for(entry);
        function.bodies.push_back(body);
        function.may_vanish |= !makes_calls && is_optimised_by_llvm(entry);
    }

    SourceFunction& function_for(Dwarf_Die instance) {
        Dwarf_Die origin = origin_of(instance);
        const auto [by_entry, is_new_entry] = by_entry_.try_emplace(origin.addr);
        if (!is_new_entry) return functions[by_entry->second];
        SourceFunction function{.symbol = symbol_of(origin), .location = declared_location(origin)};
        const auto [known, is_new] = by_place_.try_emplace(
            {function.location.file, function.location.line, function.symbol}, functions.size());
        if (is_new) functions.push_back(std::move(function));
        return functions[by_entry->second = known->second];
    }

    std::map<const void*, size_t> by_entry_;
    std::map<std::tuple<std::string, uint32_t, std::string>, size_t> by_place_;
};

}  // namespace

std::vector<SourceFunction> source_functions(const DebugInfo& debug_info) {
    Gatherer gatherer;
    for (const Dwarf_Die unit : debug_info.units()) gatherer.add_scope(unit);
    return std::move(gatherer.functions);
}

}  // namespace luge::binary
