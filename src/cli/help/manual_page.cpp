#include "cli/help/manual_page.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/reading.h"

namespace luge::cli {
namespace {

constexpr std::string_view kOpening = R"(.nh
.ad l
.SH NAME
luge \- trace the function calls of unmodified programs
.SH SYNOPSIS
.B luge
.I COMMAND
.RI [ OPTIONS ]
.br
.B luge
.RI [ COMMAND ]
.B \-\-help
.br
.B luge \-\-version
.SH DESCRIPTION
Luge records the function calls of an optimised, stripped program and its libraries, without a rebuild.
Then it says where the time went, why a call was slow, what happened last, and what got slower.
.PP
Start with \fBluge record \-\-\fR \fIPROGRAM\fR, then \fBluge stats\fR.
)";

constexpr std::string_view kClosing = R"(.SH EXIT STATUS
0 for success, 1 for a failure and 2 for wrong usage; \fBluge diff\fR gives 3 if one of its gates fails.
.PP
\fBluge record\fR ends as the program did, with its exit code or its signal.
Its own failures are 125; 126 and 127 mean that the program cannot be run or is not found.
.SH ENVIRONMENT
.TP
.B LUGE_CLOCK
With the value \fBmonotonic\fR, use CLOCK_MONOTONIC in place of the time-stamp counter, which is far slower.
.TP
.B LUGE_CONFIG
A file of default options for \fBluge record\fR.
.TP
.B LUGE_DEBUG_PATH
More folders to search for debug files, beside \fI/usr/lib/debug\fR.
.TP
.B LUGE_PROGRAM
The \fBluge\fR that libluge runs for a program that opens its own tracer.
.TP
.B NO_COLOR
Print tables without colour.
.TP
.B XDG_CACHE_HOME
Plans for probes are cached in its folder \fIluge\fR, which is safe to delete.
.SH SEE ALSO
The guides, in \fIshare/doc/luge\fR of the installation.
)";

// Text that roff neither obeys nor changes, so that it can be copied into a shell.
std::string escaped(std::string_view text) {
    std::string result = text.starts_with('.') ? "\\&" : "";
    for (const char letter : text) {
        switch (letter) {
            case '\\':
                result += "\\e";
                break;
            case '-':
                result += "\\-";
                break;
            case '\'':
                result += "\\(aq";
                break;
            case '`':
                result += "\\(ga";
                break;
            default:
                result += letter;
        }
    }
    return result;
}

// Bold text is typed as it stands, so it must not be hyphenated.
std::string bold(std::string_view text) { return fmt::format("\\%\\fB{}\\fR", escaped(text)); }

std::string italic(std::string_view text) { return fmt::format("\\fI{}\\fR", escaped(text)); }

std::string entry(std::string_view term, std::string_view help) {
    return fmt::format(".TP\n{}\n{}.\n", term, escaped(help));
}

std::string option_entry(const Option& option) {
    std::string term = bold(option.name);
    if (option.letter != 0) term = fmt::format("{}, {}", bold(fmt::format("-{}", option.letter)), term);
    if (!option.value.empty()) term = fmt::format("{} {}", term, italic(option.value));
    return entry(term, full_help(option));
}

std::string synopsis(const Command& command) {
    std::string line = fmt::format("{} [{}]", bold("luge " + command.name), italic("OPTIONS"));
    for (const Operand& operand : all_operands(command)) {
        const std::string name = italic(operand.name) + (operand.takes_many ? "..." : "");
        line += operand.required ? fmt::format(" {}", name) : fmt::format(" [{}]", name);
    }
    return line;
}

// The filters are only named here, since most commands have them.
std::string command_section(const Command& command, const std::vector<Option>& filters) {
    std::string section = fmt::format(".SS luge {}\n{}\n.PP\n{}.\n", escaped(command.name), synopsis(command),
                                      escaped(command.summary));
    for (const Operand& operand : all_operands(command)) section += entry(italic(operand.name), operand.help);
    std::vector<std::string> own_filters;
    for (const Option& option : command.options) {
        if (std::ranges::count(filters, option.help, &Option::help) > 0)
            own_filters.push_back(bold(option.name));
        else
            section += option_entry(option);
    }
    if (!own_filters.empty()) section += fmt::format(".TP\n{}\nSee FILTERS.\n", fmt::join(own_filters, ", "));
    section += ".PP\nExamples:\n.PP\n.EX\n";
    for (const std::string& example : command.examples) section += fmt::format("{}\n", escaped(example));
    return section + ".EE\n";
}

}  // namespace

std::string manual_page(std::span<const Command> commands) {
    const std::vector<Option> filters = filter_options();
    std::string page =
        fmt::format(".TH LUGE 1 \"\" \"Luge {}\" \"User Commands\"\n{}", LUGE_VERSION, kOpening);
    for (const Command& command : commands) page += entry(bold(command.name), command.summary);
    page += ".SH COMMANDS\n";
    for (const Command& command : commands) page += command_section(command, filters);
    page += ".SH FILTERS\n";
    for (const Option& filter : filters) page += option_entry(filter);
    return page.append(kClosing);
}

}  // namespace luge::cli
