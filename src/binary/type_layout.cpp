#include "binary/type_layout.h"

#include <dwarf.h>

#include <algorithm>
#include <cstring>

#include "binary/x86_64/calling_convention.h"

namespace luge::binary {
namespace {

constexpr int kDeepestNesting = 16;
constexpr size_t kMostEnumerators = 256;

std::optional<uint64_t> number_of(Dwarf_Die& entry, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    if (dwarf_formudata(dwarf_attr_integrate(&entry, name, &attribute), &value) != 0) return std::nullopt;
    return value;
}

std::string name_of(Dwarf_Die& entry) {
    const char* name = dwarf_diename(&entry);
    return name != nullptr ? name : "";
}

// The entry's type, without typedefs and qualifiers. Nothing for void.
std::optional<Dwarf_Die> type_of(Dwarf_Die entry) {
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    if (dwarf_formref_die(dwarf_attr_integrate(&entry, DW_AT_type, &attribute), &type) == nullptr ||
        dwarf_peel_type(&type, &type) != 0)
        return std::nullopt;
    return type;
}

// gcc does not say how a class is passed. It goes by reference if a member is virtual, or is a destructor or
// a copy or move constructor that the programmer wrote.
bool makes_copying_special(Dwarf_Die& member, Dwarf_Die& owner) {
    if (dwarf_hasattr(&member, DW_AT_virtuality)) return true;
    if (dwarf_tag(&member) != DW_TAG_subprogram ||
        number_of(member, DW_AT_defaulted) == DW_DEFAULTED_in_class || dwarf_hasattr(&member, DW_AT_deleted))
        return false;
    const std::string name = name_of(member);
    const std::string owners_name = name_of(owner);
    if (name.starts_with('~')) return true;
    std::vector<Dwarf_Die> parameters = children_of(member);
    if (name != owners_name.substr(0, owners_name.find('<')) || parameters.size() != 2) return false;
    const std::optional<Dwarf_Die> reference = type_of(parameters[1]);
    const std::optional<Dwarf_Die> copied = reference ? type_of(*reference) : std::nullopt;
    Dwarf_Die kind = reference.value_or(owner);
    return copied && copied->addr == owner.addr && dwarf_tag(&kind) != DW_TAG_pointer_type;
}

class LayoutReader {
public:
    explicit LayoutReader(TypeLayout& layout) : layout_(layout) {}

    void add(std::optional<Dwarf_Die> type, TypeLayout::Member member, int depth) {
        Dwarf_Word size = kWordBytes;
        if (!type || depth > kDeepestNesting) {
            layout_.is_known = false;
            return;
        }
        dwarf_aggregate_size(&*type, &size);
        member.scalar.size = static_cast<uint8_t>(std::min<uint64_t>(size, UINT8_MAX));
        switch (dwarf_tag(&*type)) {
            case DW_TAG_base_type:
                return add_number(*type, std::move(member));
            case DW_TAG_enumeration_type:
                return add_enumeration(*type, std::move(member));
            case DW_TAG_structure_type:
            case DW_TAG_class_type:
            case DW_TAG_union_type:
                return add_members(*type, member, depth);
            case DW_TAG_array_type:
                return add_elements(*type, size, member, depth);
            default:
                return add_pointer(*type, std::move(member));
        }
    }

private:
    void keep(TypeLayout::Member member) {
        if (member.offset < kLargestInRegisters) layout_.members.push_back(std::move(member));
    }

    // Keeps a value of two parts, such as a complex number, as two halves. They take registers but are not
    // shown.
    void keep_pair(TypeLayout::Member member) {
        member.is_shown = false;
        member.scalar.size /= 2;
        keep(member);
        member.offset += member.scalar.size;
        keep(std::move(member));
    }

    void add_number(Dwarf_Die& type, TypeLayout::Member member) {
        using Type = Scalar::Type;
        const uint64_t encoding = number_of(type, DW_AT_encoding).value_or(DW_ATE_signed);
        const bool is_complex = encoding == DW_ATE_complex_float;
        member.scalar.type = encoding == DW_ATE_float || is_complex                        ? Type::kReal
                             : encoding == DW_ATE_boolean                                  ? Type::kBoolean
                             : encoding == DW_ATE_signed || encoding == DW_ATE_signed_char ? Type::kSigned
                                                                                           : Type::kUnsigned;
        if (member.scalar.type == Type::kReal && member.scalar.size > (is_complex ? 2 : 1) * kWordBytes)
            layout_.has_wide_real = true;
        else if (is_complex || member.scalar.size > kWordBytes)
            keep_pair(std::move(member));
        else
            keep(std::move(member));
    }

    void add_enumeration(Dwarf_Die& type, TypeLayout::Member member) {
        for (Dwarf_Die enumerator : children_of(type)) {
            const std::optional<uint64_t> value = number_of(enumerator, DW_AT_const_value);
            if (value && member.scalar.enumerators.size() < kMostEnumerators)
                member.scalar.enumerators.emplace_back(*value, name_of(enumerator));
        }
        keep(std::move(member));
    }

    void add_pointer(Dwarf_Die& type, TypeLayout::Member member) {
        std::optional<Dwarf_Die> target = type_of(type);
        const int tag = dwarf_tag(&type);
        const bool is_text = tag == DW_TAG_pointer_type && target && name_of(*target) == "char";
        const bool is_method =
            tag == DW_TAG_ptr_to_member_type && target && dwarf_tag(&*target) == DW_TAG_subroutine_type;
        member.scalar.type = is_text ? Scalar::Type::kText : Scalar::Type::kAddress;
        member.scalar.size = is_method ? 2 * kWordBytes : kWordBytes;
        is_method ? keep_pair(std::move(member)) : keep(std::move(member));
    }

    void add_members(Dwarf_Die& type, const TypeLayout::Member& whole, int depth) {
        const std::optional<uint64_t> convention = number_of(type, DW_AT_calling_convention);
        layout_.is_by_reference |= convention == DW_CC_pass_by_reference;
        // Only a class that has virtual functions or a constructor is described in another unit alone.
        layout_.is_by_reference |= dwarf_hasattr(&type, DW_AT_declaration) != 0;
        for (Dwarf_Die child : children_of(type)) {
            if (!convention) layout_.is_by_reference |= makes_copying_special(child, type);
            const int tag = dwarf_tag(&child);
            if (tag == DW_TAG_variant_part) layout_.is_known = false;
            if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
                dwarf_hasattr(&child, DW_AT_declaration))
                continue;
            TypeLayout::Member member = whole;
            if (const std::string name = name_of(child); !name.empty()) member.scalar.name += "." + name;
            member.offset += number_of(child, DW_AT_data_member_location)
                                 .value_or(number_of(child, DW_AT_data_bit_offset).value_or(0) / 8);
            member.is_shown &=
                dwarf_tag(&type) != DW_TAG_union_type && !dwarf_hasattr(&child, DW_AT_bit_size);
            add(type_of(child), std::move(member), depth + 1);
        }
    }

    void add_elements(Dwarf_Die& type, uint64_t size, const TypeLayout::Member& whole, int depth) {
        std::optional<Dwarf_Die> element = type_of(type);
        Dwarf_Word step = 0;
        if (dwarf_hasattr(&type, DW_AT_GNU_vector) || !element ||
            dwarf_aggregate_size(&*element, &step) != 0 || step == 0) {
            layout_.is_known = false;
            return;
        }
        for (uint64_t index = 0; index * step < std::min<uint64_t>(size, kLargestInRegisters); index++) {
            TypeLayout::Member member = whole;
            member.scalar.name += "[" + std::to_string(index) + "]";
            member.offset += index * step;
            add(element, std::move(member), depth + 1);
        }
    }

    TypeLayout& layout_;
};

}  // namespace

TypeLayout layout_of_type_of(Dwarf_Die entry) {
    TypeLayout layout;
    std::optional<Dwarf_Die> type = type_of(entry);
    if (!type) return layout;
    LayoutReader(layout).add(type, {}, 0);
    Dwarf_Word size = 0;
    layout.size = dwarf_aggregate_size(&*type, &size) == 0 ? size : kWordBytes;
    for (const TypeLayout::Member& member : layout.members)
        if (layout.size <= kLargestInRegisters) layout.size = std::max(layout.size, member.offset + 1);
    return layout;
}

}  // namespace luge::binary
