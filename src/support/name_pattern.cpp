#include "support/name_pattern.h"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>

namespace luge {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr std::string_view kBeforeOrigin = " [in ";

std::string_view without_clone_suffix(std::string_view name) {
    name = name.substr(0, name.find(" [clone "));
    for (std::string_view suffix : {".part.", ".isra.", ".constprop.", ".lto_priv.", ".llvm.", ".cold."})
        name = name.substr(0, name.find(suffix));
    if (name.ends_with(".cold")) name.remove_suffix(5);
    return name;
}

std::string_view without_parameters(std::string_view name) {
    size_t close = name.rfind(')');
    // Only qualifiers may follow the parameters: `(anonymous namespace)::f` has none.
    if (close == kNone || name.find_first_of(":>}", close) != kNone) return name;
    int depth = 0;
    for (size_t at = close; at > 0; at--) {
        depth += (name[at] == ')') - (name[at] == '(');
        if (depth == 0) return name.substr(0, at);
    }
    return name;
}

bool starts_operator(std::string_view rest) {
    constexpr std::string_view kWord = "operator";
    return rest.starts_with(kWord) && rest.size() > kWord.size() && rest[kWord.size()] != '_' &&
           !std::isalnum(static_cast<unsigned char>(rest[kWord.size()]));
}

// The return type ends at the last space outside brackets.
std::string_view without_return_type(std::string_view name) {
    size_t start = 0;
    int depth = 0;
    for (size_t at = 0; at < name.size(); at++) {
        std::string_view rest = name.substr(at);
        if (depth == 0 && starts_operator(rest)) break;
        if (std::string_view("<({[").find(rest[0]) != kNone) depth++;
        if (std::string_view(">)}]").find(rest[0]) != kNone) depth--;
        // `f() const::{lambda()#1}` is a name with a space in it.
        if (depth == 0 && rest[0] == ' ' && !rest.starts_with(" const::")) start = at + 1;
    }
    return name.substr(start);
}

}  // namespace

std::string with_origin(std::string_view name, std::string_view origin) {
    return std::string(name).append(kBeforeOrigin).append(origin).append("]");
}

std::string_view without_origin(std::string_view name) {
    return name.ends_with(']') ? name.substr(0, name.rfind(kBeforeOrigin)) : name;
}

std::string_view bare_name(std::string_view name) {
    name = without_clone_suffix(without_origin(name));
    std::string_view head = without_parameters(name);
    if (head.size() == name.size()) return name;
    // The tag of a function that returns a std::string.
    if (const size_t tag = head.rfind("[abi:"); tag != kNone && head.find(']', tag) + 1 == head.size())
        head = head.substr(0, tag);
    return without_return_type(head);
}

bool glob_matches(const std::string& glob, std::string_view text) {
    if (glob == text) return true;
    return glob.find_first_of("*?[\\") != kNone && fnmatch(glob.c_str(), std::string(text).c_str(), 0) == 0;
}

bool name_matches(const std::string& glob, std::string_view name, std::string_view symbol) {
    return name_matches_any({&glob, 1}, name, symbol);
}

bool name_matches_any(std::span<const std::string> globs, std::string_view name, std::string_view symbol) {
    if (globs.empty()) return false;
    std::string_view bare = bare_name(name);
    return std::ranges::any_of(globs, [&](const std::string& glob) {
        return glob_matches(glob, name) ||
               (bare != name && (glob_matches(glob, bare) || glob_matches(glob, without_origin(name)))) ||
               (!symbol.empty() && glob_matches(glob, symbol));
    });
}

}  // namespace luge
