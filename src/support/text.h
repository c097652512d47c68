// Makes text from a trace or a binary safe to show. Such text is any bytes at all.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace luge {

// Valid UTF-8 without control characters: each offending byte becomes `\x1b` or the like.
std::string printable(std::string_view bytes);
// Like printable(), but control characters stay, for formats that can carry them.
std::string valid_utf8(std::string_view bytes);
// A JSON string with its quotes.
std::string json_string(std::string_view bytes);
// A CSV field with its quotes. A leading apostrophe keeps a spreadsheet from taking it for a formula.
std::string csv_string(std::string_view bytes);
// A command as one would type it into a shell.
std::string shell_words(std::span<const std::string> words);

// The terminal columns that printable text takes.
size_t display_width(std::string_view text);
// Cuts the middle out of printable text that is wider than `width`.
std::string elide(std::string_view text, size_t width);
// Fits a printable C++ name into `width` by leaving out what says least: the return type, template
// arguments, parameters, outer scopes, and only then letters.
std::string shorten_name(std::string_view name, size_t width);

}  // namespace luge
