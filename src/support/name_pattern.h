// How a glob on the command line chooses functions, when recording and when reading alike.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace luge {

// A demangled name without its return type, parameters, origin and clone suffix: `ns::parse<int>` for
// `bool ns::parse<int>(char const*) [clone .isra.0]`, and `lex` for `lex.part.0`.
std::string_view bare_name(std::string_view name);

// `step [in slow.c]`, for a function that shares its name with another.
std::string with_origin(std::string_view name, std::string_view origin);
std::string_view without_origin(std::string_view name);

// A shell glob, which also matches its own text, so that `operator[]` needs no escapes.
bool glob_matches(const std::string& glob, std::string_view text);

// A glob matches the whole path, or an end of it that follows a slash.
inline bool path_matches(const std::string& glob, std::string_view path) {
    return glob_matches(glob, path) || glob_matches("*/" + glob, path);
}

// Whether the glob matches the demangled name, its bare name or the raw symbol, which may be empty.
bool name_matches(const std::string& glob, std::string_view name, std::string_view symbol = {});
bool name_matches_any(std::span<const std::string> globs, std::string_view name,
                      std::string_view symbol = {});

}  // namespace luge
