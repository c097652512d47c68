// A line has options as on a command line, `--only 'parse*' --all`, or one setting, `only = parse*`.
#include "cli/record/options_file.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "support/ascii.h"
#include "support/error.h"
#include "support/spelling.h"
#include "support/text.h"
#include "support/units.h"

namespace luge::cli {
namespace {

constexpr size_t kMostBytes = 1 << 20;
constexpr size_t kNone = std::string_view::npos;

// What editors and web pages put in place of plain characters.
constexpr std::pair<std::string_view, std::string_view> kLookAlikes[] = {
    {"\ufeff", ""},   {"\u200b", ""},   {"\r\n", "\n"},  {"\r", "\n"},   {"\u00a0", " "},
    {"\u201c", "\""}, {"\u201d", "\""}, {"\u2018", "'"}, {"\u2019", "'"}};

std::string read_text(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    std::string text(kMostBytes + 1, 0);
    text.resize(file.read(text.data(), std::ssize(text)).gcount());
    if (file.bad() || !file.is_open()) throw Error("cannot read the options in {}: {}", path, errno_text());
    if (text.size() > kMostBytes)
        throw Error("{} is too large for a file of options, which may have {}", path,
                    format_size(kMostBytes));
    if (text.find('\0') != kNone) throw Error("{} is not plain text: save it as UTF-8", path);
    for (const auto& [odd, plain] : kLookAlikes) {
        std::string replaced;
        size_t from = 0;
        for (size_t at = 0; (at = text.find(odd, from)) != kNone; from = at + odd.size())
            replaced.append(text, from, at - from).append(plain);
        text = replaced.append(text, from);
    }
    return text;
}

class Line {
public:
    explicit Line(std::string_view text) : rest_(without_spaces_around(text)) {
        if (rest_.ends_with('\\')) rest_ = without_spaces_around(rest_.substr(0, rest_.size() - 1));
    }

    bool is_over() {
        rest_ = without_spaces_around(rest_);
        return rest_.empty() || rest_[0] == '#';
    }

    // A word processor makes one dash of two hyphens.
    bool has_dash() {
        return !is_over() && (rest_[0] == '-' || rest_.starts_with("–") || rest_.starts_with("—"));
    }

    // Takes a name, and the `=` or `:` that may follow. Says whether one did.
    std::pair<std::string_view, bool> take_name() {
        const std::string_view name = rest_.substr(0, rest_.find_first_of(" \t=:"));
        rest_ = without_spaces_around(rest_.substr(name.size()));
        const bool has_sign = rest_.starts_with('=') || (rest_.starts_with(':') && !rest_.starts_with("::"));
        rest_.remove_prefix(has_sign ? 1 : 0);
        return {name, has_sign};
    }

    // One word, or else all up to a comment. Quotes, `~` and variables work as in a shell.
    std::string take_value(bool is_word) {
        std::string value;
        if (rest_.starts_with("~/")) value = take_variable("HOME", 1);
        size_t kept = 0;  // spaces at the end are dropped, unless they are quoted
        char quote = 0;
        while (!rest_.empty()) {
            const char letter = rest_[0];
            const bool is_space = quote == 0 && kSpaces.find(letter) != kNone;
            if (is_space && (is_word || without_spaces_around(rest_).starts_with('#'))) break;
            if (const auto [name, length] = variable_ahead(); quote != '\'' && !name.empty()) {
                value += take_variable(std::string(name), length);
            } else {
                rest_.remove_prefix(1);
                if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote)
                    quote = quote == 0 ? letter : '\0';
                else
                    value += letter;
            }
            if (!is_space) kept = value.size();
        }
        if (quote != 0) throw Error("the quote {} is not closed", quote);
        return value.substr(0, kept);
    }

private:
    // `$NAME` or `${NAME}`, and its length. `$env{NAME}` is a placeholder of paths, which stays.
    std::pair<std::string_view, size_t> variable_ahead() const {
        if (!rest_.starts_with('$') || lower_case(rest_.substr(0, 5)) == "$env{") return {};
        if (const size_t end = rest_.find('}'); rest_.starts_with("${") && end != kNone)
            return {rest_.substr(2, end - 2), end + 1};
        size_t end = 1;
        while (end < rest_.size() && (is_alphanumeric(rest_[end]) || rest_[end] == '_')) end++;
        return {rest_.substr(1, end - 1), end};
    }

    std::string take_variable(const std::string& name, size_t length) {
        const char* value = std::getenv(name.c_str());
        if (value == nullptr)
            throw Error("the variable {} is not set; for a plain `$`, put the value in single quotes", name);
        rest_.remove_prefix(length);
        return value;
    }

    std::string_view rest_;
};

const Option& find_option(const Command& command, std::string_view typed) {
    const std::string_view bare = typed.substr(std::min(typed.find_first_not_of("-–—"), typed.size()));
    std::string name = "--" + lower_case(bare);
    std::ranges::replace(name, '_', '-');
    if (name == kConfigOption) throw Error("a file of options cannot name another");
    std::vector<std::string> names;
    for (const Option& option : command.options) {
        if (option.name == name || (bare.size() == 1 && bare[0] == option.letter)) return option;
        names.push_back(option.name);
    }
    const std::string meant = nearest_word(name, names);
    throw Error("'{}' is not an option; {}see `luge {} --help`", printable(typed),
                meant.empty() ? "" : fmt::format("try {}, or ", meant), command.name);
}

bool parse_switch(const Option& option, const std::string& value) {
    if (is_among(lower_case(value), "true yes on 1")) return true;
    if (is_among(lower_case(value), "false no off 0")) return false;
    throw Error("{} is either true or false, and not '{}'", option.name, printable(value));
}

// The words that a command line would have for the option.
std::vector<std::string> take_option(Line& line, const Option& option, bool is_setting, bool has_sign) {
    if (option.value.empty()) {
        const bool has_value = has_sign || (is_setting && !line.is_over());
        if (has_value && !parse_switch(option, line.is_over() ? "" : line.take_value(!is_setting))) return {};
        return {option.name};
    }
    if (line.is_over() || (!has_sign && !is_setting && line.has_dash()))
        throw Error("{} lacks its {}", option.name, option.value);
    std::vector<std::string> words = {option.name, line.take_value(!is_setting || option.takes_many)};
    while (option.takes_many && !line.is_over() && !line.has_dash()) words.push_back(line.take_value(true));
    return words;
}

void add_line(std::string_view text, const Command& command, Arguments& found) {
    Line line(text);
    if (!line.is_over() && (without_spaces_around(text).starts_with(';') ||
                            lower_case(without_spaces_around(text)) == fmt::format("[{}]", command.name)))
        return;
    for (const bool is_setting = !line.has_dash(); !line.is_over();) {
        if (!is_setting && !line.has_dash())
            throw Error("'{}' belongs to no option; put a value with spaces in quotes",
                        printable(line.take_value(true)));
        const auto [name, has_sign] = line.take_name();
        const Option& option = find_option(command, name);
        const std::vector<std::string> words = take_option(line, option, is_setting, has_sign);
        const std::vector<std::string> values =
            parse_arguments(command, words).value_or(Arguments()).values(option.name);
        const auto [known, is_new] = found.given.try_emplace(option.name, values);
        if (!is_new && option.repeatable)
            known->second.insert(known->second.end(), values.begin(), values.end());
        else if (known->second != values)
            throw Error("{} has another value earlier in the file; keep one of them", option.name);
    }
}

}  // namespace

std::string options_file_of(const Arguments& typed) {
    const char* variable = std::getenv(kConfigVariable);
    return typed.value(kConfigOption).value_or(variable != nullptr ? variable : "");
}

Arguments with_options_from(const std::string& path, const Command& command, Arguments typed) {
    const std::string text = read_text(path);
    Arguments found;
    size_t number = 1;
    for (size_t from = 0, end = 0; from < text.size(); from = end + 1, number++) {
        end = std::min(text.find('\n', from), text.size());
        try {
            add_line(std::string_view(text).substr(from, end - from), command, found);
        } catch (const Error& error) {
            throw Error("{}, line {}: {}", path, number, error.what());
        }
    }
    // A switch that is off has no values.
    for (auto& [name, values] : found.given)
        if (!values.empty()) typed.given.try_emplace(name, std::move(values));
    return typed;
}

}  // namespace luge::cli
