// Optimised code says in which register a parameter is at the entry. Unoptimised code says only where the
// prologue puts it, so there the calling convention decides.
#include "binary/prototype.h"

#include <dwarf.h>

#include "binary/type_layout.h"
#include "binary/x86_64/calling_convention.h"

namespace luge::binary {
namespace {

using Area = Storage::Area;

bool goes_in_memory(const TypeLayout& type) { return type.size > kLargestInRegisters || type.has_wide_real; }

// A word goes into a vector register if it holds nothing but real numbers.
std::vector<Area> words_of(const TypeLayout& type) {
    if (type.members.empty()) return {};
    std::vector<Area> words((type.size + kWordBytes - 1) / kWordBytes, Area::kReal);
    for (const TypeLayout::Member& member : type.members)
        if (member.scalar.type != Scalar::Type::kReal) words[member.offset / kWordBytes] = Area::kInteger;
    return words;
}

std::optional<Storage> register_at_entry(Dwarf_Die& parameter, uint64_t address) {
    Dwarf_Attribute attribute;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_getlocation_addr(dwarf_attr(&parameter, DW_AT_location, &attribute), address, &operations,
                               &count, 1) != 1 ||
        count != 1)
        return std::nullopt;
    const Dwarf_Op& only = operations[0];
    if (only.atom >= DW_OP_reg0 && only.atom <= DW_OP_reg31)
        return StorageAllocator::of_register(only.atom - DW_OP_reg0);
    return only.atom == DW_OP_regx ? StorageAllocator::of_register(only.number) : std::nullopt;
}

std::vector<Dwarf_Die> parameters_of(Dwarf_Die function) {
    std::vector<Dwarf_Die> parameters;
    for (Dwarf_Die child : children_of(function)) {
        if (dwarf_tag(&child) == DW_TAG_formal_parameter) parameters.push_back(child);
        if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
            std::ranges::copy(children_of(child), std::back_inserter(parameters));
    }
    return parameters;
}

// clang marks a function whose parameters it has changed. Before version 15, the only sign is a parameter of
// a static function that lies nowhere.
bool has_custom_convention(Dwarf_Die& function) {
    if (dwarf_hasattr_integrate(&function, DW_AT_external) == 0) {
        for (Dwarf_Die parameter : parameters_of(function))
            if (dwarf_hasattr(&parameter, DW_AT_location) == 0) return true;
    }
    Dwarf_Attribute attribute;
    Dwarf_Word convention = DW_CC_normal;
    dwarf_formudata(dwarf_attr_integrate(&function, DW_AT_calling_convention, &attribute), &convention);
    return convention != DW_CC_normal && convention != DW_CC_program;
}

class PrototypeReader {
public:
    PrototypeReader(Dwarf_Die function, uint64_t address, bool is_clone)
        : address_(address), keeps_convention_(!is_clone && !has_custom_convention(function)) {
        // A function whose convention the compiler has changed may also have lost its result.
        if (keeps_convention_) read_result(layout_of_type_of(function));
        size_t number = 0;
        for (Dwarf_Die parameter : parameters_of(function)) read_parameter(parameter, ++number);
    }

    Prototype take() { return std::move(prototype_); }

private:
    void read_result(const TypeLayout& type) {
        keeps_convention_ = type.is_known;
        if (type.is_by_reference || type.size > kLargestInRegisters) {
            allocator_.take(Area::kInteger);  // the hidden argument that points to the result
        } else if (type.is_known && type.members.size() == 1 && type.members[0].is_shown) {
            prototype_.result = {type.members[0].scalar, {words_of(type)[0]}};
        }
    }

    void read_parameter(Dwarf_Die& parameter, size_t number) {
        const char* given = dwarf_diename(&parameter);
        const std::string name = given != nullptr ? given : "arg" + std::to_string(number);
        TypeLayout type = layout_of_type_of(parameter);
        keeps_convention_ &= type.is_known;
        if (type.is_by_reference)
            type = {.size = kWordBytes, .members = {{{.type = Scalar::Type::kAddress}}}};
        if (goes_in_memory(type)) return allocator_.take_from_stack(type.size, type.has_wide_real);

        std::vector<Storage> words = allocator_.take(words_of(type));
        if (const std::optional<Storage> actual = register_at_entry(parameter, address_);
            actual && words.size() == 1) {
            keeps_convention_ &= actual->area == words[0].area && actual->index == words[0].index;
            words[0] = *actual;
        } else if (!keeps_convention_) {
            return;
        }
        for (TypeLayout::Member& member : type.members) {
            Storage storage = words[member.offset / kWordBytes];
            storage.offset = member.offset % kWordBytes;
            member.scalar.name.insert(0, name);
            if (member.is_shown) prototype_.parameters.push_back({std::move(member.scalar), storage});
        }
    }

    const uint64_t address_;
    bool keeps_convention_;
    StorageAllocator allocator_;
    Prototype prototype_;
};

}  // namespace

std::optional<Prototype> prototype_at(DebugInfo& debug_info, uint64_t address, bool is_clone) {
    const std::optional<Dwarf_Die> function = debug_info.function_at(address);
    if (!function) return std::nullopt;
    return PrototypeReader(*function, address, is_clone).take();
}

}  // namespace luge::binary
