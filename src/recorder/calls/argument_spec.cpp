#include "recorder/calls/argument_spec.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "binary/scalars.h"
#include "binary/x86_64/calling_convention.h"
#include "support/error.h"

namespace luge::recorder {
namespace {

using Word = binary::Passing::Word;
using Type = binary::Scalar::Type;

constexpr uint64_t kMostStackWords = 32;
constexpr uint32_t kLargestOffset = 1 << 28;

struct NamedType {
    std::string_view name;
    Type type;
    uint8_t size;
};

constexpr NamedType kTypes[] = {
    {"int", Type::kSigned, 4},     {"uint", Type::kUnsigned, 4}, {"long", Type::kSigned, 8},
    {"ulong", Type::kUnsigned, 8}, {"short", Type::kSigned, 2},  {"char", Type::kSigned, 1},
    {"bool", Type::kBoolean, 1},   {"float", Type::kReal, 4},    {"double", Type::kReal, 8},
    {"ptr", Type::kAddress, 8},    {"str", Type::kText, 8}};

binary::Scalar parse_scalar(const std::string& spec, const std::string& text, std::string usual_name) {
    std::istringstream words(text);
    std::string type;
    std::string name;
    std::string more;
    words >> type >> name >> more;
    const auto* found = std::ranges::find(kTypes, type, &NamedType::name);
    if (found == std::end(kTypes) || !more.empty()) {
        std::vector<std::string_view> names;
        for (const NamedType& each : kTypes) names.push_back(each.name);
        throw UsageError(
            "--args '{}': '{}' is not a type with an optional name, as in 'parse@str text,int->long'; the "
            "types are {}",
            spec, text, fmt::join(names, ", "));
    }
    return {.name = name.empty() ? std::move(usual_name) : name, .type = found->type, .size = found->size};
}

Word word_for(const binary::Scalar& scalar) {
    return scalar.type == Type::kReal ? Word::kReal : Word::kInteger;
}

// The values of a list of types so far, to which the places of fields refer.
class TypedValues {
public:
    explicit TypedValues(const std::string& spec) : spec_(spec) {}

    // Takes `TYPE NAME`, which is the next argument, or `TYPE NAME=POINTER+OFFSET`.
    binary::StoredScalar add(const std::string& item) {
        const size_t equals = item.find('=');
        const binary::Scalar scalar =
            parse_scalar(spec_, item.substr(0, equals), fmt::format("arg{}", values_.size() + 1));
        std::string place = equals == std::string::npos ? "" : item.substr(equals + 1);
        std::erase_if(place, [](unsigned char letter) { return std::isspace(letter) != 0; });
        std::optional<std::pair<binary::Object, uint64_t>> length;
        if (const size_t at = place.find("[:");
            at != std::string::npos && place.ends_with(']') && scalar.type == Type::kText) {
            const Value& size = find(place.substr(at + 2, place.size() - at - 3), "whole number",
                                     {Type::kSigned, Type::kUnsigned});
            length = {size.object, size.scalar.size};
            place.resize(at);
        }
        const binary::Object object = equals == std::string::npos ? next_argument(scalar) : field_at(place);
        values_.push_back({scalar, object});
        return length ? binary::text_at(object, scalar.name, length)
                      : binary::StoredScalar{scalar, object.byte(0)};
    }

private:
    struct Value {
        binary::Scalar scalar;
        binary::Object object;
    };

    binary::Object next_argument(const binary::Scalar& scalar) {
        binary::Object object = allocator_.take_word(word_for(scalar));
        if (allocator_.stack_bytes() > kMostStackWords * binary::kWordBytes)
            throw UsageError("--args '{}' has too many arguments: at most {} may lie on the stack", spec_,
                             kMostStackWords);
        return object;
    }

    binary::Object field_at(const std::string& place) const {
        const size_t plus = place.find('+');
        std::string_view digits = plus != std::string::npos ? std::string_view(place).substr(plus + 1) : "";
        const bool is_hexadecimal = digits.starts_with("0x");
        digits.remove_prefix(is_hexadecimal ? 2 : 0);
        uint32_t offset = 0;
        const auto [end, error] =
            std::from_chars(digits.data(), digits.data() + digits.size(), offset, is_hexadecimal ? 16 : 10);
        if (error != std::errc() || end != digits.data() + digits.size() || offset > kLargestOffset)
            throw UsageError("--args '{}': '{}' is not a pointer and an offset, as in 'ptr r,int size=r+16'",
                             spec_, place);
        const std::optional<binary::Pointer> pointer =
            find(place.substr(0, plus), "ptr", {Type::kAddress}).object.as_pointer();
        if (!pointer)
            throw UsageError("--args '{}': '{}' goes through too many pointers: the most is {}", spec_, place,
                             binary::kMostLoads - 1);
        return binary::Object::at(pointer->plus(offset));
    }

    const Value& find(const std::string& name, std::string_view what,
                      std::initializer_list<Type> types) const {
        for (const Value& value : values_)
            if (value.scalar.name == name && std::ranges::count(types, value.scalar.type) > 0) return value;
        throw UsageError("--args '{}': no {} called '{}' comes earlier in the list", spec_, what, name);
    }

    const std::string& spec_;
    binary::ArgumentAllocator allocator_;
    std::vector<Value> values_;
};

// A path has no two words in a row. A list of nothing but the names of types is taken as types.
bool lists_types(const std::string& text) {
    std::string spaced = text;
    if (const size_t arrow = spaced.find("->"); arrow != std::string::npos) spaced.replace(arrow, 2, ",");
    bool has_only_types = true;
    std::istringstream list(spaced);
    for (std::string item; std::getline(list, item, ',');) {
        std::istringstream words(item);
        std::string first;
        std::string second;
        words >> first >> second;
        if (!second.empty() && std::isalpha(static_cast<unsigned char>(first.back())) != 0 &&
            (std::isalpha(static_cast<unsigned char>(second[0])) != 0 || second[0] == '_'))
            return true;
        has_only_types &= first.empty() || std::ranges::count(kTypes, first, &NamedType::name) > 0;
    }
    return has_only_types;
}

}  // namespace

ArgumentSpec parse_argument_spec(const std::string& text) {
    const size_t at = text.rfind('@');
    ArgumentSpec spec{text, text.substr(0, at)};
    if (spec.glob.empty())
        throw UsageError("--args '{}' names no function: write one, as in 'parse' or 'parse@str,int'", text);
    if (at == std::string::npos) return spec;

    const std::string types = text.substr(at + 1);
    if (!lists_types(types)) {
        try {
            spec.paths = binary::parse_value_paths(types);
            return spec;
        } catch (const UsageError& error) {
            throw UsageError("--args '{}': {}", text, error.what());
        }
    }
    binary::Prototype& prototype = spec.prototype.emplace();
    const size_t arrow = types.find("->");
    TypedValues values(text);
    std::istringstream list(types.substr(0, arrow));
    for (std::string item; std::getline(list >> std::ws, item, ',');)
        prototype.parameters.push_back(values.add(item));
    if (arrow != std::string::npos) {
        binary::Scalar result = parse_scalar(text, types.substr(arrow + 2), "");
        result.name = "result";
        const binary::Object object =
            binary::result_of({binary::Passing::Way::kRegisters, {word_for(result)}});
        prototype.results.push_back({std::move(result), object.byte(0)});
    }
    return spec;
}

}  // namespace luge::recorder
