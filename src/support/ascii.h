// Letters and spaces as ASCII has them, whatever the locale.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace luge {

inline constexpr std::string_view kSpaces = " \t\r\n";

constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
constexpr bool is_upper(char letter) { return letter >= 'A' && letter <= 'Z'; }
constexpr bool is_lower(char letter) { return letter >= 'a' && letter <= 'z'; }
constexpr bool is_alphanumeric(char letter) {
    return is_digit(letter) || is_upper(letter) || is_lower(letter);
}

inline std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower)
        if (is_upper(letter)) letter = static_cast<char>(letter - 'A' + 'a');
    return lower;
}

constexpr std::string_view without_spaces_around(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
    return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

// Whether a list such as "red green blue" has the word.
constexpr bool is_among(std::string_view word, std::string_view list) {
    for (size_t start = 0, end = 0; start < list.size(); start = end + 1) {
        end = std::min(list.find(' ', start), list.size());
        if (list.substr(start, end - start) == word) return true;
    }
    return false;
}

}  // namespace luge
