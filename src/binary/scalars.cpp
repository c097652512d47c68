#include "binary/scalars.h"

#include <dwarf.h>

#include <algorithm>

#include "binary/x86_64/calling_convention.h"

namespace luge::binary {
namespace {

using Type = Scalar::Type;

constexpr size_t kMostEnumerators = 4096;
// A record with more scalars, and an array with more bytes, is shown as its address.
constexpr size_t kMostScalars = 16;
constexpr uint64_t kMostArrayBytes = 16;
constexpr uint8_t kWideRealBytes = 10;

bool is_byte(const std::optional<Dwarf_Die>& type) {
    return type && tag_of(*type) == DW_TAG_base_type && size_of(*type) == 1 &&
           number_in(*type).kind != NumberKind::kBoolean;
}

bool is_char(const std::optional<Dwarf_Die>& type) { return is_byte(type) && name_of(*type) == "char"; }

// Of a record of just two fields, such as std::string_view, a slice of Rust's or nginx's strings.
std::optional<Field> length_in(Dwarf_Die record) {
    constexpr std::array<std::string_view, 5> kNames = {"len", "length", "size", "_M_len", "__size"};
    const std::vector<Field> fields = fields_of(record);
    for (const Field& field : fields) {
        const std::string_view name = field.name.substr(0, field.name.find_last_not_of('_') + 1);
        if (fields.size() == 2 && field.type && field.bit_size == 0 &&
            tag_of(*field.type) == DW_TAG_base_type && std::ranges::count(kNames, name) > 0)
            return field;
    }
    return std::nullopt;
}

StoredScalar std_string_in(const Object& string, StringLayout layout, const std::string& name) {
    if (layout == StringLayout::kPointerAndLength)
        return text_at(string, name, {{string.from(kWordBytes), kWordBytes}});
    if (layout == StringLayout::kLengthBeforeText) {
        // The length, the capacity and a count of owners.
        const std::optional<Pointer> text = string.as_pointer();
        return text_at(string, name,
                       {{text ? Object::at(text->plus(-3 * kWordBytes)) : Object(), kWordBytes}});
    }
    StoredScalar text = text_at(address_of(string), name);
    text.form = layout == StringLayout::kPointerLast ? TextForm::kPointerLast : TextForm::kPointerFirst;
    return text;
}

bool is_shared_str(std::string_view type) {
    return type.starts_with("Arc<str,") || type.starts_with("Rc<str,") || type == "Arc<str>" ||
           type == "Rc<str>";
}

// Rust's `Arc<str>` and `Rc<str>` hold a pointer and a length. Two counts come before the text.
std::optional<StoredScalar> shared_str_in(TypedObject value, const std::string& name) {
    for (int depth = 0; value.type && !length_in(*value.type) && depth < kDeepestType; depth++) {
        const std::vector<Field> fields = fields_of(*value.type);
        if (fields.empty()) return std::nullopt;
        value = field_of(value, fields[0]);
    }
    const std::optional<Field> field = value.type ? first_pointer_in(*value.type) : std::nullopt;
    if (!field) return std::nullopt;
    const TypedObject pointer = field_of(value, *field);
    return text_at(address_of(pointer.object.pointee().from(2 * kWordBytes)), name, pointer.length);
}

// Nothing unless the value is one of the strings of C++ or Rust; or, `with_bytes`, Rust's bytes.
std::optional<StoredScalar> string_in(const TypedObject& value, Dwarf_Die type, const std::string& name,
                                      bool with_bytes) {
    if (const std::optional<StringLayout> layout = string_layout_of(type))
        return std_string_in(value.object, *layout, name);
    if (!is_record(type)) return std::nullopt;
    const std::string_view own = name_of(type);
    const std::vector<Field> fields = fields_of(type);
    TypedObject holder = value;
    holder.type = type;
    if (is_shared_str(own)) return shared_str_in(holder, name);
    const bool is_bytes = with_bytes && (own == "&[u8]" || own == "&mut [u8]" || own.starts_with("Vec<u8,"));
    if (own == "String" && fields.size() == 1 && fields[0].name == "vec")
        holder = field_of(holder, fields[0]);
    else if (!is_bytes && own != "&str" && own != "&mut str" && !own.starts_with("alloc::boxed::Box<str") &&
             !own.starts_with("basic_string_view<char,"))
        return std::nullopt;
    const std::optional<Field> pointer = holder.type ? first_pointer_in(*holder.type) : std::nullopt;
    const std::optional<Field> length = holder.type ? length_in(*holder.type) : std::nullopt;
    if (!pointer || !length) return std::nullopt;
    return text_at(field_of(holder, *pointer).object, name, {{field_of(holder, *length).object, kWordBytes}});
}

class ScalarFinder {
public:
    ScalarFinder(DebugInfo& debug_info, bool is_asked_for)
        : debug_info_(debug_info), is_asked_for_(is_asked_for) {}

    void add(const TypedObject& value, const std::string& name, int depth) {
        if (!value.type || depth > kDeepestType) return add_unknown(name);
        const Dwarf_Die type = *value.type;
        if (std::optional<StoredScalar> text = string_in(value, type, name, is_asked_for_))
            return found.push_back(*text);
        if (is_record(type)) return add_record(value, debug_info_.defined(type), name, depth);
        if (is_pointer(type)) return add_pointer(value, type, name, depth);
        switch (tag_of(type)) {
            case DW_TAG_base_type:
                return add_number(value, number_in(type), size_of(type).value_or(0), name);
            case DW_TAG_enumeration_type:
                return add_enumeration(value, type, name);
            case DW_TAG_array_type:
                return add_array(value, type, name, depth);
            case DW_TAG_string_type:
                return add_fortran_text(value, type, name);
            default:
                return add_unknown(name);
        }
    }

    std::vector<StoredScalar> found;

private:
    void add_unknown(const std::string& name) { found.push_back({{name}}); }

    void add_address(const Object& pointer, const std::string& name, Type type = Type::kAddress) {
        found.push_back({{name, type}, pointer.run(kWordBytes)});
    }

    void add_number(const TypedObject& value, Number number, uint64_t size, const std::string& name) {
        if (number.is_complex) {
            add_number(value, {number.kind}, size / 2, name + ".real");
            return add_number({.object = value.object.from(size / 2)}, {number.kind}, size / 2,
                              name + ".imag");
        }
        if (number.kind == NumberKind::kWideReal) size = kWideRealBytes;
        if (value.bit_size > 0) size = (value.bit_offset + value.bit_size + 7) / 8;
        if (number.kind == NumberKind::kOtherReal || size > (value.bit_size > 0 ? 1 : 2) * kWordBytes)
            return add_unknown(name);
        if (size == 0) return;  // Rust's ()
        Scalar scalar{.name = name,
                      .type = number.kind == NumberKind::kSigned     ? Type::kSigned
                              : number.kind == NumberKind::kUnsigned ? Type::kUnsigned
                              : number.kind == NumberKind::kBoolean  ? Type::kBoolean
                                                                     : Type::kReal,
                      .size = static_cast<uint8_t>(size),
                      .bit_offset = value.bit_offset,
                      .bit_size = value.bit_size};
        // LLVM may leave anything in a boolean's other bits.
        if (number.kind == NumberKind::kBoolean) scalar.bit_size = 1;
        StoredScalar& stored =
            found.emplace_back(StoredScalar{scalar, value.object.run(std::min(size, kWordBytes))});
        if (size <= kWordBytes) return;
        stored.rest = value.object.from(kWordBytes).run(size - kWordBytes);
        if (!stored.rest) stored.place.reset();
    }

    void add_enumeration(const TypedObject& value, Dwarf_Die type, const std::string& name) {
        const std::optional<Dwarf_Die> base = type_of(type);
        const uint64_t size = size_of(type).value_or(0);
        if (size == 0 || size > kWordBytes) return add_unknown(name);
        add_number(value, base ? number_in(*base) : Number(), size, name);
        for (Dwarf_Die enumerator : children_of(type)) {
            const std::optional<uint64_t> number = number_of(enumerator, DW_AT_const_value);
            if (number && found.back().scalar.enumerators.size() < kMostEnumerators)
                found.back().scalar.enumerators.emplace_back(*number, name_of(enumerator));
        }
    }

    // A reference shows what it refers to, if that is one scalar.
    void add_pointer(const TypedObject& value, Dwarf_Die type, const std::string& name, int depth) {
        const std::optional<Dwarf_Die> target = type_of(type);
        const TypedObject pointee{target, value.object.pointee()};
        if (target && (is_reference(type) || name_of(type).starts_with('&'))) {
            if (std::optional<StoredScalar> text = string_in(pointee, *target, name, is_asked_for_))
                return found.push_back(*text);
            const bool is_number =
                tag_of(*target) == DW_TAG_base_type || tag_of(*target) == DW_TAG_enumeration_type;
            if (is_reference(type) && (is_number || is_pointer(*target)))
                return add(pointee, name, depth + 1);
        }
        if (target && tag_of(*target) == DW_TAG_subroutine_type)
            return add_address(value.object, name, Type::kFunction);
        // Deep in a record, nothing says that other bytes end at a zero.
        if (is_char(target) || (is_byte(target) && is_asked_for_ && (depth == 0 || value.length)))
            return found.push_back(text_at(value.object, name, value.length));
        add_address(value.object, name);
    }

    void add_record(TypedObject value, Dwarf_Die type, const std::string& name, int depth) {
        const bool has_variants = std::ranges::any_of(
            children_of(type), [](Dwarf_Die child) { return tag_of(child) == DW_TAG_variant_part; });
        // Nothing says which field of a union is meant.
        if (has_variants || tag_of(type) == DW_TAG_union_type) return add_unknown(name);
        // The fields of a class with a constructor for copying are rarely what its user knows.
        // Nor are the pointers of a vector of `char` texts.
        if (has(type, DW_AT_declaration) || name_of(type).starts_with("vector<char,") ||
            (depth == 0 && !is_asked_for_ && passing_of(type, debug_info_).way == Passing::Way::kReference))
            return add_address(address_of(value.object), name);
        value.type = type;
        const size_t before = found.size();
        for (const Field& field : fields_of(type)) {
            const bool is_nameless_union =
                field.name.empty() && field.type && tag_of(*field.type) == DW_TAG_union_type;
            const std::string own =
                field.name.empty() && !is_nameless_union
                    ? name
                    : name + "." + std::string(is_nameless_union ? "(union)" : field.name);
            add(field_of(value, field), own, depth + 1);
            if (found.size() - before <= kMostScalars) continue;
            found.resize(before);
            return add_address(address_of(value.object), name);
        }
    }

    void add_array(const TypedObject& value, Dwarf_Die type, const std::string& name, int depth) {
        const std::optional<Elements> elements = elements_of(type);
        if (!elements) return add_unknown(name);
        const uint64_t size = elements->count * elements->size;
        if (elements->dimensions == 1 && value.object.address() &&
            (is_asked_for_ ? is_byte(elements->type) : is_char(elements->type) && size > kMostArrayBytes)) {
            found.push_back(text_at(address_of(value.object), name));
            found.back().capacity = size;
        } else if (elements->dimensions != 1 || size == 0 || size > kMostArrayBytes) {
            add_address(address_of(value.object), name);
        } else {
            for (uint64_t index = 0; index < elements->count; index++)
                add({elements->type, value.object.from(index * elements->size)},
                    name + "[" + std::to_string(elements->first_index + static_cast<int64_t>(index)) + "]",
                    depth + 1);
        }
    }

    void add_fortran_text(const TypedObject& value, Dwarf_Die type, const std::string& name) {
        const uint64_t size = number_of(type, DW_AT_byte_size).value_or(0);
        if (has(type, DW_AT_data_location) || (size == 0 && !value.length)) return add_unknown(name);
        found.push_back(text_at(address_of(value.object), name, size == 0 ? value.length : std::nullopt));
        found.back().capacity = size;
    }

    DebugInfo& debug_info_;
    const bool is_asked_for_;
};

}  // namespace

TypedObject field_of(const TypedObject& record, const Field& field) {
    auto part = [&](const Field& each) { return each.offset ? record.object.from(*each.offset) : Object(); };
    TypedObject value{field.type, part(field), field.bit_offset, field.bit_size};
    if (const std::optional<Field> length = record.type ? length_in(*record.type) : std::nullopt;
        length && length->type)
        value.length = {part(*length), size_of(*length->type).value_or(0)};
    return value;
}

std::vector<StoredScalar> scalars_of(const TypedObject& value, const std::string& name, DebugInfo& debug_info,
                                     bool is_asked_for) {
    ScalarFinder finder(debug_info, is_asked_for);
    finder.add(value, name, 0);
    return std::move(finder.found);
}

StoredScalar text_at(const Object& pointer, const std::string& name,
                     const std::optional<std::pair<Object, uint64_t>>& length) {
    StoredScalar text{{name, Type::kText}, pointer.run(kWordBytes)};
    if (!length) return text;
    text.length_size = std::min(length->second, kWordBytes);
    text.length = length->first.run(text.length_size);
    if (!text.length) text.place.reset();
    return text;
}

Object address_of(const Object& object) {
    const std::optional<Pointer> address = object.address();
    return address ? Object::holding(*address) : Object();
}

}  // namespace luge::binary
