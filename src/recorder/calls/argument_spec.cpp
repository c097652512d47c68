#include "recorder/calls/argument_spec.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "binary/x86_64/calling_convention.h"
#include "support/error.h"

namespace luge::recorder {
namespace {

using Word = binary::Passing::Word;
using Type = binary::Scalar::Type;

constexpr uint64_t kMostStackWords = 32;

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
    binary::ArgumentAllocator allocator;
    std::istringstream list(types.substr(0, arrow));
    for (std::string item; std::getline(list >> std::ws, item, ',');) {
        binary::Scalar scalar =
            parse_scalar(text, item, fmt::format("arg{}", prototype.parameters.size() + 1));
        const binary::Object object = allocator.take_word(word_for(scalar));
        if (allocator.stack_bytes() > kMostStackWords * binary::kWordBytes)
            throw UsageError("--args '{}' has too many arguments: at most {} may lie on the stack", text,
                             kMostStackWords);
        prototype.parameters.push_back({std::move(scalar), object.byte(0)});
    }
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
