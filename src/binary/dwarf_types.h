// Questions about the types that DWARF describes.
#pragma once

#include <string>
#include <string_view>

#include "binary/debug_info.h"

namespace luge::binary {

// Types nest no deeper, unless the file is damaged.
inline constexpr int kDeepestType = 32;

std::optional<uint64_t> number_of(Dwarf_Die entry, unsigned attribute);
std::string_view name_of(Dwarf_Die entry);
int tag_of(Dwarf_Die entry);
bool has(Dwarf_Die entry, unsigned attribute);

// The entry's type, without typedefs and qualifiers. Nothing for void.
std::optional<Dwarf_Die> type_of(Dwarf_Die entry);
std::optional<uint64_t> size_of(Dwarf_Die type);
bool is_record(Dwarf_Die type);  // a structure, a class or a union
bool is_reference(Dwarf_Die type);
bool is_pointer(Dwarf_Die type);  // or a reference

enum class StringLayout : uint8_t {
    kPointerAndLength,  // libstdc++
    kLengthBeforeText,  // libstdc++ before C++11: one pointer
    // libc++ has three words, over which a short text lies.
    kPointerLast,
    kPointerFirst,  // its version 2, and Chromium's
};
// Nothing unless it is a std::string, which a unit often only declares.
std::optional<StringLayout> string_layout_of(Dwarf_Die type);
inline bool is_std_string(Dwarf_Die type) { return string_layout_of(type).has_value(); }

// What kind of number a base type is.
enum class NumberKind : uint8_t { kSigned, kUnsigned, kBoolean, kReal, kWideReal, kOtherReal };
struct Number {
    NumberKind kind = NumberKind::kSigned;
    bool is_complex = false;
};
Number number_in(Dwarf_Die base_type);

// A data member, or a base class.
struct Field {
    std::string_view name;  // empty for a base class, and for a record without a name
    std::optional<Dwarf_Die> type;
    std::optional<uint64_t> offset;  // a virtual base has none
    uint8_t bit_offset = 0;          // within the byte at the offset
    uint8_t bit_size = 0;            // 0 unless it is a bit-field
};
std::vector<Field> fields_of(Dwarf_Die record);
// The first pointer that a record has, in itself or in the records that it holds.
std::optional<Field> first_pointer_in(Dwarf_Die record, int depth = 0);

struct Elements {
    Dwarf_Die type;
    uint64_t size = 0;   // of each
    uint64_t count = 0;  // 0 if it is not stated
    int64_t first_index = 0;
    int dimensions = 0;
};
// Nothing for an array whose elements lie where a descriptor says.
std::optional<Elements> elements_of(Dwarf_Die array);

}  // namespace luge::binary
