#include "binary/path_following.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>

#include "support/error.h"
#include "support/spelling.h"

namespace luge::binary {
namespace {

std::string advice(const std::string& wrong, const std::vector<std::string>& names) {
    constexpr size_t kMostListed = 12;
    if (const std::string meant = nearest_word(wrong, names); !meant.empty())
        return fmt::format("; did you mean '{}'?", meant);
    if (names.empty()) return "";
    return fmt::format("; it has {}{}",
                       fmt::join(std::span(names).first(std::min(names.size(), kMostListed)), ", "),
                       names.size() > kMostListed ? " and more" : "");
}

class PathFollower {
public:
    PathFollower(const NamedObjects& roots, DebugInfo& debug_info) : roots_(roots), debug_info_(debug_info) {}

    TypedObject follow(const ValuePath& path) {
        const auto root = std::ranges::find(roots_, path.root, &NamedObjects::value_type::first);
        if (root == roots_.end()) {
            std::vector<std::string> names;
            for (const auto& [name, value] : roots_) names.push_back(name);
            throw Error("there is no parameter '{}'{}", path.root, advice(path.root, names));
        }
        TypedObject value = root->second;
        for (const ValuePath::Step& step : path.steps)
            value = step.field.empty() ? element(value, step) : field(value, step);
        for (unsigned star = 0; star < path.stars; star++) {
            const std::optional<TypedObject> target = pointee(value);
            if (!target) throw Error("'{}' has a '*' for what is no pointer", path.text);
            value = *target;
        }
        return value;
    }

private:
    std::optional<TypedObject> pointee(TypedObject value) const {
        if (!value.type) return std::nullopt;
        const std::string_view name = name_of(*value.type);
        const bool is_counted = name.starts_with("Arc<") || name.starts_with("Rc<");
        if (is_counted || name.starts_with("unique_ptr<") || name.starts_with("shared_ptr<")) {
            if (const std::optional<Field> held = first_pointer_in(debug_info_.defined(*value.type)))
                value = field_of(value, *held);
        }
        if (!value.type || !is_pointer(*value.type)) return std::nullopt;
        if (const std::optional<Pointer> address = value.object.address();
            address && !value.object.as_pointer())
            throw Error("it goes through too many pointers: the most is {}", kMostLoads - 1);
        TypedObject target{type_of(*value.type), value.object.pointee()};
        if (!is_counted || !target.type) return target;
        // Rust keeps the value behind its counts.
        for (const Field& field : fields_of(*target.type))
            if (field.name == "data" || field.name == "value") return field_of(target, field);
        return target;
    }

    // Looks into base classes and into records without a name, too.
    std::optional<TypedObject> search(TypedObject record, const std::string& name,
                                      std::vector<std::string>& others, int depth) const {
        if (!record.type || depth > kDeepestType) return std::nullopt;
        record.type = debug_info_.defined(*record.type);
        const std::vector<Field> fields = fields_of(*record.type);
        for (const Field& each : fields) {
            // The fields of Rust's tuples, and the captures of gcc's lambdas, have a prefix.
            if (each.name == name || each.name == "__" + name) return field_of(record, each);
            if (!each.name.empty()) others.emplace_back(each.name);
        }
        for (const Field& each : fields) {
            if (!each.name.empty()) continue;
            if (std::optional<TypedObject> inner = search(field_of(record, each), name, others, depth + 1))
                return inner;
        }
        return std::nullopt;
    }

    // Either of `.` and `->` goes through pointers, as in Rust and in a debugger.
    TypedObject field(TypedObject value, const ValuePath::Step& step) const {
        for (int depth = 0; depth < kDeepestType; depth++) {
            const std::optional<TypedObject> target = pointee(value);
            if (!target) break;
            value = *target;
        }
        if (!value.type || !is_record(*value.type))
            throw Error("'{}' is no structure, so it has no field '{}'", step.before, step.field);
        if (has(debug_info_.defined(*value.type), DW_AT_declaration))
            throw Error("the debug information does not describe {}, the type of '{}'", name_of(*value.type),
                        step.before);
        std::vector<std::string> others;
        if (std::optional<TypedObject> found = search(value, step.field, others, 0)) return *found;
        throw Error("'{}' has no field '{}'{}", step.before, step.field, advice(step.field, others));
    }

    TypedObject element(TypedObject value, const ValuePath::Step& step) const {
        const std::optional<TypedObject> target = pointee(value);
        if (target && value.type && (is_reference(*value.type) || name_of(*value.type).starts_with('&')))
            return element(*target, step);
        if (const uint64_t size =
                target && target->type ? size_of(debug_info_.defined(*target->type)).value_or(0) : 0;
            target && size > 0)
            return {target->type, target->object.from(step.index * size)};
        const std::optional<Elements> elements =
            value.type && tag_of(*value.type) == DW_TAG_array_type ? elements_of(*value.type) : std::nullopt;
        if (!elements || elements->dimensions != 1)
            throw Error("'{}' is no pointer or array of one dimension, so it has no [{}]", step.before,
                        step.index);
        const uint64_t position = step.index - elements->first_index;
        // A last field of one element stands for any number of them.
        if (position >= (elements->count > 1 ? elements->count : INT32_MAX))
            throw Error("'{}' has no element {}", step.before, step.index);
        return {elements->type, value.object.from(position * elements->size)};
    }

    const NamedObjects& roots_;
    DebugInfo& debug_info_;
};

}  // namespace

std::vector<StoredScalar> follow_path(const ValuePath& path, const NamedObjects& roots,
                                      DebugInfo& debug_info) {
    PathFollower follower(roots, debug_info);
    const TypedObject value = follower.follow(path);
    if (!path.fixed_length && path.length.empty()) return scalars_of(value, path.text, debug_info, true);

    // The key leaves the length out, so that a filter need not repeat it.
    const std::string name = path.text.substr(0, path.text.find("[:"));
    const bool is_array = value.type && tag_of(*value.type) == DW_TAG_array_type;
    if (!value.type || (!is_array && !is_pointer(*value.type)))
        throw Error("'{}' is no pointer or array", name);
    const Object pointer = is_array ? address_of(value.object) : value.object;
    if (path.fixed_length) {
        StoredScalar text = text_at(pointer, name);
        text.capacity = *path.fixed_length;
        if (text.capacity == 0) throw Error("'{}' has no bytes", path.text);
        return {text};
    }
    const TypedObject length = follower.follow(path.length[0]);
    if (!length.type || tag_of(*length.type) != DW_TAG_base_type || length.bit_size > 0 ||
        (number_in(*length.type).kind != NumberKind::kSigned &&
         number_in(*length.type).kind != NumberKind::kUnsigned))
        throw Error("the length '{}' is no whole number", path.length[0].text);
    return {text_at(pointer, name, {{length.object, size_of(*length.type).value_or(0)}})};
}

}  // namespace luge::binary
