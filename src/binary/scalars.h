// Takes a value of any type apart into the numbers, addresses and texts that a trace can hold.
#pragma once

#include "binary/dwarf_types.h"
#include "binary/prototype.h"

namespace luge::binary {

struct TypedObject {
    std::optional<Dwarf_Die> type;
    Object object;
    uint8_t bit_offset = 0;
    uint8_t bit_size = 0;
    // For a pointer to bytes in a record that has their number beside it: where that is, and its size.
    std::optional<std::pair<Object, uint64_t>> length;
};

TypedObject field_of(const TypedObject& record, const Field& field);

// A record appears as its fields, with names like `name.x`, unless it is large. With `is_asked_for`, any
// pointer to bytes and any array of them is text, and not only those of `char`.
std::vector<StoredScalar> scalars_of(const TypedObject& value, const std::string& name, DebugInfo& debug_info,
                                     bool is_asked_for = false);

// The text at the address that `pointer` holds. It ends after `length` bytes if there is one, or at a zero.
StoredScalar text_at(const Object& pointer, const std::string& name,
                     const std::optional<std::pair<Object, uint64_t>>& length = {});
Object address_of(const Object& object);

}  // namespace luge::binary
