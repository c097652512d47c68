// Replaces what is plainly a secret with `***`. Masking a second time changes nothing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace luge {

// A quick test, without which masked_urls() changes nothing.
inline bool may_have_url(std::string_view text) { return text.find(":/") != std::string_view::npos; }

// Masks the credentials in URLs: before the `@`, and in parameters such as `token=`.
std::string masked_urls(std::string_view text);

// Masks the credentials in URLs, and the values of secret options, variables and headers, also in words that
// are scripts.
std::vector<std::string> masked_command(const std::vector<std::string>& words);

// Masks what masked_command() does, in a command line as a shell takes it.
std::string masked_script(std::string_view script);

}  // namespace luge
