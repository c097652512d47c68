// Finds what a mistyped word was meant to be.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace luge {

size_t edit_distance(std::string_view a, std::string_view b);

// The word that is fewest keystrokes away, if that is few. Otherwise empty.
std::string nearest_word(std::string_view typed, std::span<const std::string> words);

}  // namespace luge
