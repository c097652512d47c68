#include "support/text.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <cctype>
#include <cstdint>

#include "support/name_pattern.h"

namespace luge {
namespace {

constexpr std::string_view kEllipsis = "…";

struct Character {
    int32_t code = 0;
    size_t size = 1;
    bool valid = false;
};

// A byte that starts no valid sequence is an invalid character by itself.
Character first_character(std::string_view bytes) {
    const auto lead = static_cast<unsigned char>(bytes[0]);
    if (lead < 0x80) return {lead, 1, true};
    int32_t code = 0;
    const auto size =
        utf8proc_iterate(reinterpret_cast<const uint8_t*>(bytes.data()), std::ssize(bytes), &code);
    if (size <= 0) return {};
    return {code, static_cast<size_t>(size), true};
}

// Includes the marks that reverse the direction of the text after them.
bool is_control(int32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

std::string escape_bytes(std::string_view bytes, bool keep_controls) {
    std::string text;
    while (!bytes.empty()) {
        Character character = first_character(bytes);
        for (char byte : bytes.substr(0, character.size)) {
            if (character.valid && (keep_controls || !is_control(character.code))) {
                text += byte;
            } else {
                text += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
            }
        }
        bytes.remove_prefix(character.size);
    }
    return text;
}

// Replaces the contents of the brackets that lie `level` deep in brackets of their own kind.
std::string collapse(std::string_view name, char open, char close, int level) {
    std::string result;
    int depth = 0;
    for (size_t at = 0; at < name.size(); at++) {
        std::string_view before = name.substr(0, at);
        bool is_operator = before.ends_with("operator") || before.ends_with("operator<") ||
                           before.ends_with("operator>") || before.ends_with("operator-");
        if (name[at] == close && !is_operator && depth > 0) depth--;
        if (depth <= level) result += name[at];
        if (name[at] == open && !is_operator && depth++ == level && !name.substr(at + 1).starts_with(close))
            result += kEllipsis;
    }
    return result;
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
    for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
        text.replace(at, from.size(), to);
}

}  // namespace

std::string printable(std::string_view bytes) { return escape_bytes(bytes, false); }

std::string valid_utf8(std::string_view bytes) { return escape_bytes(bytes, true); }

std::string json_string(std::string_view bytes) {
    const std::string valid = valid_utf8(bytes);
    std::string json = "\"";
    for (std::string_view rest = valid; !rest.empty();) {
        Character character = first_character(rest);
        if (character.code == '"' || character.code == '\\') json += '\\';
        if (is_control(character.code)) {
            json += fmt::format("\\u{:04x}", character.code);
        } else {
            json += rest.substr(0, character.size);
        }
        rest.remove_prefix(character.size);
    }
    return json + '"';
}

std::string csv_string(std::string_view bytes) {
    std::string text = printable(bytes);
    replace_all(text, "\"", "\"\"");
    return (text.find_first_of("=+-@") == 0 ? "\"'" : "\"") + text + '"';
}

std::string shell_words(std::span<const std::string> words) {
    auto is_plain = [](unsigned char byte) {
        return std::isalnum(byte) || std::string_view("_-+=.,/:@%").find(byte) != std::string_view::npos;
    };
    std::string line;
    for (const std::string& word : words) {
        std::string text = printable(word);
        if (text.empty() || !std::ranges::all_of(text, is_plain)) {
            replace_all(text, "'", "'\\''");
            text = fmt::format("'{}'", text);
        }
        if (!line.empty()) line += ' ';
        line += text;
    }
    return line;
}

size_t display_width(std::string_view text) {
    size_t width = 0;
    while (!text.empty()) {
        const Character character = first_character(text);
        width += character.size == 1 ? 1 : utf8proc_charwidth(character.code);
        text.remove_prefix(character.size);
    }
    return width;
}

std::string elide(std::string_view text, size_t width) {
    size_t remaining = display_width(text);
    if (remaining <= width) return std::string(text);
    const size_t head_width = width * 2 / 3;
    const size_t tail_width = width - std::min(width, head_width + 1);
    std::string head;
    for (size_t passed = 0; remaining > tail_width;) {
        std::string_view character = text.substr(0, first_character(text).size);
        passed += display_width(character);
        remaining -= display_width(character);
        if (passed <= head_width) head += character;
        text.remove_prefix(character.size());
    }
    return fmt::format("{}{}{}", head, kEllipsis, text);
}

std::string shorten_name(std::string_view name, size_t width) {
    auto fits = [width](std::string_view text) { return display_width(text) <= width; };
    if (fits(name)) return std::string(name);

    std::string text(name.substr(bare_name(name).data() - name.data()));
    replace_all(text, "std::__cxx11::", "std::");
    replace_all(text, "std::basic_string<char, std::char_traits<char>, std::allocator<char> >",
                "std::string");
    replace_all(text, "(anonymous namespace)", "{anon}");
    replace_all(text, "[abi:cxx11]", "");
    if (!fits(text)) text = collapse(text, '<', '>', 1);
    if (!fits(text)) text = collapse(text, '<', '>', 0);
    if (!fits(text)) text = collapse(text, '(', ')', 0);
    if (!fits(text)) text = text.substr(0, text.find(" [clone "));

    // The innermost scope stays, since `size` alone says little.
    std::string_view rest = text;
    while (!fits(rest.size() == text.size() ? text : fmt::format("{}{}", kEllipsis, rest))) {
        size_t scope = rest.find("::", 1);
        if (scope == std::string_view::npos || rest.find("::", scope + 2) == std::string_view::npos) break;
        rest.remove_prefix(scope);
    }
    return elide(rest.size() == text.size() ? text : fmt::format("{}{}", kEllipsis, rest), width);
}

}  // namespace luge
