// How a command describes itself. Parsing, --help, the manual page and completion all come from this
// description.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace luge::cli {

inline constexpr const char* kDefaultTrace = "luge.trace";

struct Option {
    std::string name;   // `--output`
    std::string value;  // what the help calls its value, or empty for a flag
    std::string help;
    char letter = 0;  // 'o' adds `-o`
    bool repeatable = false;
    std::vector<std::string> choices;  // if there are any, the value must be one of them
    bool takes_many = false;           // all the words up to the next option
    bool takes_others = false;         // than the choices, which the command then checks
};

struct Operand {
    std::string name;  // `TRACE`
    std::string help;
    bool required = false;
    bool takes_many = false;
};

// What was typed, looked up by the name of an Option or an Operand.
struct Arguments {
    std::map<std::string, std::vector<std::string>, std::less<>> given;
    std::vector<std::string> program;  // see Command::takes_program

    bool has(std::string_view name) const { return given.contains(name); }
    std::vector<std::string> values(std::string_view name) const {
        return has(name) ? given.find(name)->second : std::vector<std::string>();
    }
    std::optional<std::string> value(std::string_view name) const {
        return has(name) ? std::optional(given.find(name)->second.back()) : std::nullopt;
    }
};

struct Command {
    std::string name;
    std::string summary;
    std::vector<Operand> operands;
    std::vector<Option> options;
    std::vector<std::string> examples;
    // Returns the exit status, or throws an Error or a UsageError.
    int (*run)(const Arguments&) = nullptr;
    // The first word that is no option, or whatever follows `--`, starts a command line that goes untouched
    // into Arguments::program. It may be empty.
    bool takes_program = false;
    int failure_status = 1;
    int usage_status = 2;
};

// An option's help, with its choices and whether it may be repeated.
std::string full_help(const Option& option);
// A command's operands, with PROGRAM and ARGS if it takes a program.
std::vector<Operand> all_operands(const Command& command);
// The option that takes the next word as its value, or null. The word may be a run of letters like `-qo`.
const Option* option_awaiting_value(const Command& command, std::string_view word);

// Parses the words after the command's name. Returns nothing if they asked for help, which it has then
// printed. Throws a UsageError.
std::optional<Arguments> parse_arguments(const Command& command, std::vector<std::string> words);

}  // namespace luge::cli
