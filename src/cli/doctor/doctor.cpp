// `luge doctor`: what can Luge do on this machine, and how is the rest mended?
#include <algorithm>

#include "cli/commands.h"
#include "cli/doctor/checks.h"
#include "cli/reading.h"
#include "cli/table.h"

namespace luge::cli {
namespace {

// By Finding::Status.
constexpr std::string_view kStatusNames[] = {"ok", "absent", "warning", "failure"};
constexpr Style kStatusStyles[] = {Style::kPlain, Style::kFaint, Style::kNotable, Style::kAlarming};

void print_json(Output& output, const std::vector<Finding>& findings) {
    std::vector<Json> rows;
    rows.reserve(findings.size());
    for (const Finding& finding : findings) {
        rows.push_back(Json::object({{"check", finding.check},
                                     {"status", kStatusNames[finding.status]},
                                     {"finding", finding.text},
                                     {"remedy", Json::if_known(finding.remedy)}}));
    }
    output.print("{}\n",
                 Json::object({{"schema_version", JsonReport::kSchemaVersion}, {"rows", rows}}).text());
}

void print_csv(Output& output, const std::vector<Finding>& findings) {
    output.write("\"Check\",\"Status\",\"Finding\",\"Remedy\"\n");
    for (const Finding& finding : findings) {
        output.print("{},{},{},{}\n", csv_string(finding.check), csv_string(kStatusNames[finding.status]),
                     csv_string(finding.text), csv_string(finding.remedy));
    }
}

// A narrow table cuts its text, so whatever is wrong is told in full below it.
void print_table(Output& output, const std::vector<Finding>& findings) {
    Table table(
        output,
        {{"Status", TableColumn::kText}, {"Check", TableColumn::kText}, {"Finding", TableColumn::kText}});
    for (const Finding& finding : findings) {
        const bool is_brief = finding.status == Finding::kOk || finding.status == Finding::kAbsent;
        table.add({{std::string(kStatusNames[finding.status]), kStatusStyles[finding.status]},
                   {finding.check},
                   {is_brief ? finding.text : "see below"}});
    }
    table.finish();
    bool has_gap = false;
    for (const Finding& finding : findings) {
        if (finding.status == Finding::kOk) continue;
        const bool is_brief = finding.status == Finding::kAbsent;
        if (!std::exchange(has_gap, true)) output.write("\n");
        print_paragraph(output,
                        fmt::format("{}: {}.", finding.check, is_brief ? finding.remedy : finding.text),
                        kStatusStyles[finding.status], 2);
        if (!is_brief && !finding.remedy.empty())
            print_paragraph(output, fmt::format("  To mend it: {}.", finding.remedy), Style::kPlain, 2);
    }
}

int run(const Arguments& arguments) {
    const Format format = parse_format(arguments);
    const std::vector<Finding> findings = check_machine();
    Output output(arguments.value("--output").value_or("-"));
    if (format == Format::kJson) print_json(output, findings);
    if (format == Format::kCsv) print_csv(output, findings);
    if (format == Format::kTable) print_table(output, findings);
    output.flush();
    return std::ranges::count(findings, Finding::kFailure, &Finding::status) > 0 ? 1 : 0;
}

}  // namespace

Command doctor_command() {
    std::vector<Option> options = report_options(0);
    std::erase_if(options, [](const Option& option) { return option.name == "--limit"; });
    return {.name = "doctor",
            .summary = "Check this machine and this build, and say how to mend what is wrong",
            .options = std::move(options),
            .examples = {"luge doctor", "luge doctor --format json -o machine.json"},
            .run = run};
}

}  // namespace luge::cli
