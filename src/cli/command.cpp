// The only file that includes CLI11, which is slow to compile.
#include "cli/command.h"

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <algorithm>

#include "support/ascii.h"
#include "support/error.h"
#include "support/spelling.h"

namespace luge::cli {
namespace {

constexpr size_t kHelpColumn = 28;

// CLI11 would read the program's own options, and take a mistyped option for the program.
std::vector<std::string> split_off_program(const Command& command, std::vector<std::string>& words) {
    size_t end = 0;
    while (end < words.size() && words[end].starts_with('-') && words[end] != "--")
        end += option_awaiting_value(command, words[end]) != nullptr ? 2 : 1;
    if (end >= words.size()) return {};
    std::vector<std::string> program(words.begin() + static_cast<ptrdiff_t>(end + (words[end] == "--")),
                                     words.end());
    words.resize(end);
    return program;
}

// Shows an option as `--output PATH`, without CLI11's notes on types and counts.
class HelpFormatter : public CLI::Formatter {
public:
    std::string make_option_opts(const CLI::Option* option) const override {
        return option->get_option_text().empty() ? "" : " " + option->get_option_text();
    }
};

void take_many(CLI::Option* option) { option->expected(1, -1)->allow_extra_args()->take_all(); }

void add_option(CLI::App& app, const Option& option) {
    const std::string names = option.letter ? fmt::format("-{},{}", option.letter, option.name) : option.name;
    const std::string help = full_help(option);
    if (option.value.empty()) {
        app.add_flag(names)->description(help);
    } else if (option.takes_many) {
        take_many(app.add_option(names)->description(help)->option_text(option.value));
    } else {
        app.add_option(names)
            ->description(help)
            ->option_text(option.value)
            ->multi_option_policy(option.repeatable ? CLI::MultiOptionPolicy::TakeAll
                                                    : CLI::MultiOptionPolicy::TakeLast);
    }
}

void describe(CLI::App& app, const Command& command) {
    app.formatter(std::make_shared<HelpFormatter>());
    app.get_formatter()->column_width(kHelpColumn);
    app.get_formatter()->label("Positionals", "Arguments");
    app.set_help_flag("-h,--help", "Show this help");
    for (const Operand& operand : all_operands(command)) {
        CLI::Option* added =
            app.add_option(operand.name)->description(operand.help)->required(operand.required);
        if (operand.takes_many) take_many(added);
    }
    for (const Option& option : command.options) add_option(app, option);
    if (!command.examples.empty())
        app.footer(fmt::format("Examples:\n  {}", fmt::join(command.examples, "\n  ")));
}

// Returns the matching choice in the option's own spelling. Throws a UsageError if there is none.
std::string checked_choice(const Option& option, const std::string& value) {
    if (option.choices.empty()) return value;
    const auto choice = std::ranges::find(option.choices, lower_case(without_spaces_around(value)));
    if (choice != option.choices.end()) return *choice;
    if (option.takes_others) return value;
    throw UsageError("{} cannot be '{}': choose one of {}", option.name, value,
                     fmt::join(option.choices, ", "));
}

std::string guess_option(const Command& command, const std::vector<std::string>& unknown_words) {
    std::vector<std::string> names(command.options.size());
    std::ranges::transform(command.options, names.begin(), &Option::name);
    for (const std::string& word : unknown_words) {
        const std::string meant = nearest_word(word.substr(0, word.find('=')), names);
        if (word.starts_with('-') && !meant.empty()) return fmt::format("try {}, or ", meant);
    }
    return "";
}

}  // namespace

std::string full_help(const Option& option) {
    std::string help = option.help;
    if (!option.choices.empty()) help += fmt::format(": {}", fmt::join(option.choices, ", "));
    if (option.repeatable) help += "; repeatable";
    return help;
}

std::vector<Operand> all_operands(const Command& command) {
    std::vector<Operand> operands = command.operands;
    if (command.takes_program) {
        operands.push_back({"PROGRAM", "The program to run"});
        operands.push_back(
            {.name = "ARGS", .help = "Its arguments, which are passed on untouched", .takes_many = true});
    }
    return operands;
}

const Option* option_awaiting_value(const Command& command, std::string_view word) {
    auto with_value = [&](auto name, auto field) -> const Option* {
        const auto option = std::ranges::find(command.options, name, field);
        return option != command.options.end() && !option->value.empty() ? &*option : nullptr;
    };
    if (word.starts_with("--")) return with_value(word, &Option::name);
    for (size_t at = 1; at < word.size(); at++) {
        if (const Option* option = with_value(word[at], &Option::letter))
            return at + 1 == word.size() ? option : nullptr;
    }
    return nullptr;
}

std::optional<Arguments> parse_arguments(const Command& command, std::vector<std::string> words) {
    Arguments arguments;
    if (command.takes_program) arguments.program = split_off_program(command, words);

    CLI::App app(command.summary, "luge " + command.name);
    describe(app, command);
    std::ranges::reverse(words);  // as CLI11 wants them
    try {
        app.parse(words);
    } catch (const CLI::CallForHelp&) {
        fmt::print("{}", app.help());
        return std::nullopt;
    } catch (const CLI::ParseError& error) {
        throw UsageError("{}; {}see `luge {} --help`", error.what(), guess_option(command, app.remaining()),
                         command.name);
    }

    auto collect = [&](const std::string& name) {
        if (app.count(name) > 0) arguments.given[name] = app.get_option(name)->results();
    };
    for (const Operand& operand : command.operands) collect(operand.name);
    for (const Option& option : command.options) {
        collect(option.name);
        if (!arguments.has(option.name)) continue;
        for (std::string& value : arguments.given[option.name]) value = checked_choice(option, value);
    }
    return arguments;
}

}  // namespace luge::cli
