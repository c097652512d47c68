#include "recorder/calls/argument_spec.h"

#include <fmt/format.h>

#include <sstream>

#include "binary/x86_64/calling_convention.h"
#include "channel/captured_call.h"
#include "support/error.h"

namespace luge::recorder {
namespace {

using Area = binary::Storage::Area;
using Type = binary::Scalar::Type;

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

Area area_for(const binary::Scalar& scalar) {
    return scalar.type == Type::kReal ? Area::kReal : Area::kInteger;
}

}  // namespace

ArgumentSpec parse_argument_spec(const std::string& text) {
    const size_t at = text.rfind('@');
    ArgumentSpec spec{text, text.substr(0, at)};
    if (spec.glob.empty())
        throw UsageError("--args '{}' names no function: write one, as in 'parse' or 'parse@str,int'", text);
    if (at == std::string::npos) return spec;

    binary::Prototype& prototype = spec.prototype.emplace();
    const std::string types = text.substr(at + 1);
    const size_t arrow = types.find("->");
    binary::StorageAllocator allocator;
    std::istringstream list(types.substr(0, arrow));
    for (std::string item; std::getline(list >> std::ws, item, ',');) {
        binary::Scalar scalar =
            parse_scalar(text, item, fmt::format("arg{}", prototype.parameters.size() + 1));
        const binary::Storage storage = allocator.take(area_for(scalar));
        if (storage.area == Area::kStack && storage.index >= channel::kMostStackWords)
            throw UsageError("--args '{}' has too many arguments: at most {} may lie on the stack", text,
                             channel::kMostStackWords);
        prototype.parameters.push_back({std::move(scalar), storage});
    }
    if (arrow != std::string::npos) {
        const binary::Scalar result = parse_scalar(text, types.substr(arrow + 2), "");
        prototype.result = {result, {area_for(result)}};
    }
    return spec;
}

}  // namespace luge::recorder
