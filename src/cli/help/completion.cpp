#include "cli/help/completion.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "recorder/base/live_process.h"
#include "trace/wording.h"

namespace luge::cli {
namespace {

namespace fs = std::filesystem;

// Collects the words that start with what has been typed.
class Offer {
public:
    explicit Offer(std::string_view typed) : typed_(typed) {}

    void add(std::string_view word, std::string_view description = {}) {
        if (word.starts_with(typed_)) answer_ += fmt::format("{}\t{}\n", word, description);
    }
    const std::string& answer() const { return answer_; }

private:
    std::string_view typed_;
    std::string answer_ = "words\n";
};

std::string offer_commands(std::span<const Command> commands, std::string_view typed) {
    Offer offer(typed);
    for (const Command& command : commands) offer.add(command.name, command.summary);
    if (typed.starts_with('-')) {
        offer.add("--help", "List the commands");
        offer.add("--version", "Show the version");
    }
    return offer.answer();
}

std::string offer_options(const Command& command, std::string_view typed) {
    Offer offer(typed);
    for (const Option& option : command.options) offer.add(option.name, full_help(option));
    offer.add("--help", "Show the options and examples");
    return offer.answer();
}

std::string offer_kinds(std::string_view typed) {
    Offer offer(typed);
    const std::string_view earlier = typed.substr(0, typed.rfind(',') + 1);
    for (unsigned kind = 0; kind < trace::kKnownKinds; kind++)
        offer.add(fmt::format("{}{}", earlier, trace::kind_name(static_cast<trace::Kind>(kind))));
    offer.add("all");
    offer.add("none");
    return offer.answer();
}

std::string offer_processes(std::string_view typed) {
    Offer offer(typed);
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator("/proc", ignored)) {
        const auto pid = static_cast<int>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
        struct stat status {};
        if (pid > 0 && pid != getpid() && stat(entry.path().c_str(), &status) == 0 &&
            (geteuid() == 0 || status.st_uid == geteuid()))
            offer.add(std::to_string(pid), recorder::status_field(pid, "Name"));
    }
    return offer.answer();
}

// Completes a value by its name in the help, such as TRACE or PID.
std::string offer_value(std::string_view name, std::string_view typed) {
    if (name.starts_with("TRACE")) return "folders\n";
    if (name == "FILE" || name == "PATH") return "files\n";
    if (name == "PID") return offer_processes(typed);
    return Offer(typed).answer();
}

std::string offer_value(const Option& option, std::string_view typed) {
    if (option.name == "--kinds") return offer_kinds(typed);
    if (option.choices.empty()) return offer_value(option.value, typed);
    Offer offer(typed);
    for (const std::string& choice : option.choices) offer.add(choice);
    return offer.answer();
}

std::string offer_operand(const Command& command, size_t index, std::string_view typed) {
    const std::vector<Operand>& operands = command.operands;
    if (index < operands.size()) return offer_value(operands[index].name, typed);
    if (!operands.empty() && operands.back().takes_many) return offer_value(operands.back().name, typed);
    return offer_options(command, typed);
}

// The first word is the command's name.
std::string complete(const Command& command, std::span<const std::string> words) {
    const std::string_view typed = words.back();
    size_t operands = 0;
    for (size_t at = 1; at + 1 < words.size(); at++) {
        if (words[at] == "--" || !words[at].starts_with('-')) {
            if (command.takes_program) return fmt::format("program {}\n", at + (words[at] == "--"));
            operands += words[at] != "--";
        } else if (const Option* option = option_awaiting_value(command, words[at]);
                   option != nullptr && !option->takes_many && ++at + 1 == words.size()) {
            return offer_value(*option, typed);
        }
    }
    if (const size_t equals = typed.find('='); typed.starts_with("--") && equals != std::string_view::npos) {
        if (const Option* option = option_awaiting_value(command, typed.substr(0, equals)))
            return offer_value(*option, typed.substr(equals + 1));
    }
    if (typed.starts_with('-')) return offer_options(command, typed);
    if (command.takes_program) return fmt::format("program {}\n", words.size() - 1);
    return offer_operand(command, operands, typed);
}

}  // namespace

std::string completions(std::span<const Command> commands, std::span<const std::string> words) {
    if (words.size() == 2 && words[0] == "help") words = words.subspan(1);
    if (words.size() < 2) return offer_commands(commands, words.empty() ? "" : words[0]);
    const auto command = std::ranges::find(commands, words[0], &Command::name);
    return command == commands.end() ? Offer("").answer() : complete(*command, words);
}

}  // namespace luge::cli
