// The only file that includes CLI11, which is slow to compile.
#include "cli/command.h"

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <algorithm>

#include "support/error.h"

namespace luge::cli {
namespace {

constexpr size_t kHelpColumn = 28;

// Whether the word is an option, or a run of letters like `-qo`, that takes the next word as its value.
bool awaits_value(const Command& command, std::string_view word) {
    auto takes_value = [&](auto is_meant) {
        return std::ranges::any_of(
            command.options, [&](const Option& option) { return is_meant(option) && !option.value.empty(); });
    };
    if (word.starts_with("--")) return takes_value([&](const Option& option) { return option.name == word; });
    for (size_t at = 1; at < word.size(); at++) {
        if (takes_value([&](const Option& option) { return option.letter == word[at]; }))
            return at + 1 == word.size();
    }
    return false;
}

// CLI11 would read the program's own options, and take a mistyped option for the program.
std::vector<std::string> split_off_program(const Command& command, std::vector<std::string>& words) {
    size_t end = 0;
    while (end < words.size() && words[end].starts_with('-') && words[end] != "--")
        end += awaits_value(command, words[end]) ? 2 : 1;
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
    std::string help = option.help;
    if (!option.choices.empty()) help += fmt::format(": {}", fmt::join(option.choices, ", "));
    if (option.repeatable) help += "; repeatable";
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
    for (const Operand& operand : command.operands) {
        CLI::Option* added =
            app.add_option(operand.name)->description(operand.help)->required(operand.required);
        if (operand.takes_many) take_many(added);
    }
    if (command.takes_program) {
        app.add_option("PROGRAM")->description("The program to run");
        app.add_option("ARGS")->description("Its arguments, which are passed on untouched")->expected(0, -1);
    }
    for (const Option& option : command.options) add_option(app, option);
    if (!command.examples.empty())
        app.footer(fmt::format("Examples:\n  {}", fmt::join(command.examples, "\n  ")));
}

void check_choice(const Option& option, const std::string& value) {
    if (option.choices.empty() || std::ranges::count(option.choices, value) > 0) return;
    throw UsageError("{} cannot be '{}': choose one of {}", option.name, value,
                     fmt::join(option.choices, ", "));
}

}  // namespace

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
        throw UsageError("{}; see `luge {} --help`", error.what(), command.name);
    }

    auto collect = [&](const std::string& name) {
        if (app.count(name) > 0) arguments.given[name] = app.get_option(name)->results();
    };
    for (const Operand& operand : command.operands) collect(operand.name);
    for (const Option& option : command.options) {
        collect(option.name);
        for (const std::string& value : arguments.values(option.name)) check_choice(option, value);
    }
    return arguments;
}

}  // namespace luge::cli
