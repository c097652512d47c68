// Finds the command, runs it, and turns an error into a message and an exit status.
#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <new>

#include "cli/commands.h"
#include "cli/help/completion.h"
#include "cli/help/manual_page.h"
#include "cli/messages.h"
#include "cli/record/for_library.h"
#include "recorder/launch/program_check.h"
#include "support/error.h"
#include "support/file.h"
#include "support/output.h"
#include "support/spelling.h"
#include "support/text.h"

namespace luge::cli {
namespace {

constexpr int kUsageStatus = 2;

void print_overview(std::FILE* stream, const std::vector<Command>& commands) {
    fmt::print(stream,
               "Luge traces the function calls of unmodified programs.\n"
               "Usage: luge COMMAND [OPTIONS]\n\nCommands:\n");
    for (const Command& command : commands) fmt::print(stream, "  {:<10}{}\n", command.name, command.summary);
    fmt::print(stream,
               "\nStart with `luge record -- PROGRAM`, then `luge stats`.\n"
               "`luge COMMAND --help` has options and examples; `luge --version` has the version.\n");
}

int run_command(const Command& command, std::vector<std::string> words) {
    // Under a tight limit, threads share one malloc arena, since each arena takes 64 MB of address space.
    if (constexpr uint64_t kTightLimit = 2UL << 30; address_space_limit() < kTightLimit)
        mallopt(M_ARENA_MAX, 1);
    try {
        std::optional<Arguments> arguments = parse_arguments(command, std::move(words));
        return arguments ? command.run(*arguments) : 0;
    } catch (const OutputClosed&) {
        return 0;
    } catch (const UsageError& error) {
        tell(error.what());
        return command.usage_status;
    } catch (const std::bad_alloc&) {
        tell("out of memory");
    } catch (const std::exception& error) {
        tell(error.what());
    }
    return command.failure_status;
}

// For words that start with no command.
std::string advice_for(const std::vector<std::string>& words, const std::vector<Command>& commands) {
    std::vector<std::string> names(commands.size());
    std::ranges::transform(commands, names.begin(), &Command::name);
    if (const std::string meant = nearest_word(words[0], names); !meant.empty())
        return fmt::format("did you mean `luge {}`? `luge --help` lists them", meant);
    try {
        recorder::search_path(words[0]);
        return fmt::format("to trace that program, write `luge record -- {}`", shell_words(words));
    } catch (const recorder::CannotRun&) {
        return "`luge --help` lists them";
    }
}

int run(std::vector<std::string> words) {
    const std::vector<Command> commands = all_commands();
    if (words.empty()) {
        print_overview(stderr, commands);
        return kUsageStatus;
    }
    if (words[0] == "help" && words.size() > 1) words = {words[1], "--help"};
    const std::string name = words[0];
    if (name == "--help" || name == "-h" || name == "help") {
        print_overview(stdout, commands);
        return 0;
    }
    if (name == "--version") {
        fmt::print("luge {}\n", LUGE_VERSION);
        return 0;
    }
    if (name == "--manual-page") {
        fmt::print("{}", manual_page(commands));
        return 0;
    }
    if (name == "--complete") {
        fmt::print("{}", completions(commands, std::span(words).subspan(1)));
        return 0;
    }
    if (name == "--columns") return run_command(columns_command(), {words.begin() + 1, words.end()});
    if (name == "--for-library" && words.size() == kLibraryWords + 1)
        return serve_library(std::span(words).last<kLibraryWords>());
    auto command = std::ranges::find(commands, name, &Command::name);
    if (command == commands.end()) {
        tell(fmt::format("'{}' is not a command; {}", name, advice_for(words, commands)));
        return kUsageStatus;
    }
    return run_command(*command, {words.begin() + 1, words.end()});
}

}  // namespace
}  // namespace luge::cli

int main(int argc, char** argv) { return luge::cli::run({argv + std::min(argc, 1), argv + argc}); }
