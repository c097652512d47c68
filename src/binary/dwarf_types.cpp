#include "binary/dwarf_types.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <cstdlib>
#include <memory>

#include "binary/place.h"

namespace luge::binary {
namespace {

// Before DWARF 3 it is an expression.
std::optional<uint64_t> offset_of(Dwarf_Die member) {
    Dwarf_Attribute attribute;
    if (dwarf_attr(&member, DW_AT_data_member_location, &attribute) == nullptr) return 0;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_getlocation(&attribute, &operations, &count) != 0 || count != 1 ||
        operations[0].atom != DW_OP_plus_uconst)
        return std::nullopt;
    return operations[0].number;
}

// The older attribute counts from the highest bit of the field's type.
void place_bits(Dwarf_Die member, Field& field) {
    std::optional<uint64_t> first = number_of(member, DW_AT_data_bit_offset);
    const std::optional<uint64_t> bits = number_of(member, DW_AT_bit_size);
    if (const std::optional<uint64_t> above = number_of(member, DW_AT_bit_offset);
        above && bits && field.offset && field.type) {
        const uint64_t unit = number_of(member, DW_AT_byte_size).value_or(size_of(*field.type).value_or(0));
        first = 8 * (*field.offset + unit) - *above - *bits;
    }
    field.bit_size = static_cast<uint8_t>(bits.value_or(0));
    if (!first) return;
    field.offset = *first / 8;
    field.bit_offset = *first % 8;
}

std::optional<StringLayout> gnu_string_layout(Dwarf_Die type) {
    if (const std::optional<uint64_t> size = number_of(type, DW_AT_byte_size)) {
        if (*size == kWordBytes) return StringLayout::kLengthBeforeText;
        return *size == 4 * kWordBytes ? std::optional(StringLayout::kPointerAndLength) : std::nullopt;
    }
    Dwarf_Die* found = nullptr;
    const int count = dwarf_getscopes_die(&type, &found);
    const std::unique_ptr<Dwarf_Die, decltype(&std::free)> scopes(found, &std::free);
    const std::string_view space = count > 1 ? name_of(found[1]) : "";
    if (space == "std") return StringLayout::kLengthBeforeText;
    return space == "__cxx11" ? std::optional(StringLayout::kPointerAndLength) : std::nullopt;
}

// A definition tells where the pointer is. A declaration has only its namespace to go by.
std::optional<StringLayout> llvm_string_layout(Dwarf_Die type, std::string_view space) {
    for (Dwarf_Die child : children_of(type)) {
        if (name_of(child) != "__long") continue;
        if (const std::optional<Field> pointer = first_pointer_in(child))
            return pointer->offset == 0 ? StringLayout::kPointerFirst : StringLayout::kPointerLast;
    }
    if (space == "__1::") return StringLayout::kPointerLast;
    return space == "__2::" || space == "__Cr::" ? std::optional(StringLayout::kPointerFirst) : std::nullopt;
}

}  // namespace

std::optional<uint64_t> number_of(Dwarf_Die entry, unsigned attribute) {
    Dwarf_Attribute found;
    Dwarf_Word value = 0;
    if (dwarf_formudata(dwarf_attr_integrate(&entry, attribute, &found), &value) != 0) return std::nullopt;
    return value;
}

std::string_view name_of(Dwarf_Die entry) {
    const char* name = dwarf_diename(&entry);
    return name != nullptr ? name : "";
}

int tag_of(Dwarf_Die entry) { return dwarf_tag(&entry); }

bool has(Dwarf_Die entry, unsigned attribute) { return dwarf_hasattr(&entry, attribute) != 0; }

std::optional<Dwarf_Die> type_of(Dwarf_Die entry) {
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    if (dwarf_formref_die(dwarf_attr_integrate(&entry, DW_AT_type, &attribute), &type) == nullptr ||
        dwarf_peel_type(&type, &type) != 0)
        return std::nullopt;
    // With -fdebug-types-section, a stub stands for the type.
    Dwarf_Die whole;
    return dwarf_formref_die(dwarf_attr(&type, DW_AT_signature, &attribute), &whole) != nullptr ? whole
                                                                                                : type;
}

std::optional<uint64_t> size_of(Dwarf_Die type) {
    if (tag_of(type) == DW_TAG_ptr_to_member_type) {
        const std::optional<Dwarf_Die> target = type_of(type);
        return target && tag_of(*target) == DW_TAG_subroutine_type ? 2 * kWordBytes : kWordBytes;
    }
    if (is_pointer(type) || tag_of(type) == DW_TAG_unspecified_type) return kWordBytes;
    if (const std::optional<StringLayout> layout = string_layout_of(type)) {
        if (layout == StringLayout::kLengthBeforeText) return kWordBytes;
        return (layout == StringLayout::kPointerAndLength ? 4 : 3) * kWordBytes;
    }
    Dwarf_Word size = 0;
    return dwarf_aggregate_size(&type, &size) == 0 ? std::optional(size) : std::nullopt;
}

bool is_record(Dwarf_Die type) {
    const int tag = tag_of(type);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

bool is_reference(Dwarf_Die type) {
    return tag_of(type) == DW_TAG_reference_type || tag_of(type) == DW_TAG_rvalue_reference_type;
}

bool is_pointer(Dwarf_Die type) { return tag_of(type) == DW_TAG_pointer_type || is_reference(type); }

std::optional<StringLayout> string_layout_of(Dwarf_Die type) {
    // Each library but libstdc++ has a namespace of its own within `std`, which also shows in the name.
    constexpr std::string_view kStart = "basic_string<char, std::";
    const std::string_view name = name_of(type);
    if (!name.starts_with(kStart)) return std::nullopt;
    const std::string_view space = name.substr(kStart.size(), name.find("char_traits") - kStart.size());
    if (name != fmt::format("{0}{1}char_traits<char>, std::{1}allocator<char> >", kStart, space))
        return std::nullopt;
    return space.empty() ? gnu_string_layout(type) : llvm_string_layout(type, space);
}

Number number_in(Dwarf_Die base_type) {
    const uint64_t encoding = number_of(base_type, DW_AT_encoding).value_or(DW_ATE_signed);
    if (encoding == DW_ATE_boolean) return {NumberKind::kBoolean};
    if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char) return {NumberKind::kSigned};
    if (encoding == DW_ATE_decimal_float) return {NumberKind::kOtherReal};
    const bool is_complex = encoding == DW_ATE_complex_float;
    if (encoding != DW_ATE_float && !is_complex) return {NumberKind::kUnsigned};
    const uint64_t size = size_of(base_type).value_or(0) / (is_complex ? 2 : 1);
    const std::string_view name = name_of(base_type);
    // Only the name tells the x87's 80 bits from quadruple precision.
    const bool is_quadruple = name.find("128") != std::string_view::npos || name.ends_with("16)");
    return {size == sizeof(float) || size == sizeof(double) ? NumberKind::kReal
            : size > kWordBytes && !is_quadruple            ? NumberKind::kWideReal
                                                            : NumberKind::kOtherReal,
            is_complex};
}

std::vector<Field> fields_of(Dwarf_Die record) {
    std::vector<Field> fields;
    for (Dwarf_Die child : children_of(record)) {
        if ((tag_of(child) != DW_TAG_member && tag_of(child) != DW_TAG_inheritance) ||
            has(child, DW_AT_declaration))
            continue;
        place_bits(child, fields.emplace_back(Field{name_of(child), type_of(child), offset_of(child)}));
    }
    return fields;
}

std::optional<Field> first_pointer_in(Dwarf_Die record, int depth) {
    for (const Field& field : fields_of(record)) {
        if (!field.type || !field.offset || depth > kDeepestType) continue;
        if (is_pointer(*field.type)) return field;
        if (std::optional<Field> inner =
                is_record(*field.type) ? first_pointer_in(*field.type, depth + 1) : std::nullopt) {
            inner->offset = inner->offset.value_or(0) + *field.offset;
            return inner;
        }
    }
    return std::nullopt;
}

std::optional<Elements> elements_of(Dwarf_Die array) {
    const std::optional<Dwarf_Die> type = type_of(array);
    const uint64_t size = type ? size_of(*type).value_or(0) : 0;
    if (!type || size == 0 || has(array, DW_AT_data_location)) return std::nullopt;
    Elements elements{*type, size, size_of(array).value_or(0) / size};
    Dwarf_Die unit;
    Dwarf_Sword usual = 0;
    dwarf_default_lower_bound(dwarf_srclang(dwarf_diecu(&array, &unit, nullptr, nullptr)), &usual);
    for (Dwarf_Die range : children_of(array)) {
        elements.dimensions++;
        elements.first_index = static_cast<int64_t>(number_of(range, DW_AT_lower_bound).value_or(usual));
    }
    return elements;
}

}  // namespace luge::binary
