// `luge inspect`: which functions of this binary can be traced, and why not the others?
// gcc 12 wrongly sees an overlapping copy when it inlines the assignment of a short string in Json::object.
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wrestrict"
#endif

#include "binary/function_names.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/table.h"
#include "patch/plan_cache.h"
#include "recorder/launch/program_check.h"
#include "support/units.h"

namespace luge::cli {
namespace {

constexpr uint64_t kTableRows = 30;

struct Row {
    std::string name;
    uint32_t address;
    uint32_t size;
    std::string_view reason;  // empty if it can be traced
    std::optional<binary::SourceLocation> source;
};

struct Inspection {
    std::string module;
    std::string module_skipped;
    uint64_t functions = 0;
    uint64_t traceable = 0;
    uint64_t left_out = 0;  // rows
    int address_width = 0;
    std::vector<Row> rows;
};

Inspection inspect(const binary::ElfFile& file, bool with_traceable, uint64_t limit) {
    const patch::ReadyPlan plan = patch::cached_plan(file, {});
    const binary::FunctionNames names(file);
    Inspection result{file.path().filename(), plan.module_skipped, plan.functions.size()};
    for (const patch::PlannedFunction& function : plan.functions) {
        const bool traceable = function.skipped == patch::SkipReason::kNone;
        if (traceable) result.traceable++;
        if (traceable && !with_traceable) continue;
        if (result.rows.size() >= limit) {
            result.left_out++;
            continue;
        }
        std::string_view symbol = names.symbol_at(function.address);
        result.rows.push_back({symbol.empty() ? fmt::format("{}+{:#x}", result.module, function.address)
                                              : binary::demangle(symbol),
                               function.address, function.size, patch::describe(function.skipped),
                               names.source_at(function.address)});
        result.address_width = static_cast<int>(fmt::formatted_size("{:#x}", function.address));
    }
    return result;
}

Json to_json(const Row& row) {
    return Json::object({{"name", row.name},
                         {"address", fmt::format("{:#x}", row.address)},
                         {"size", row.size},
                         {"reason", Json::if_known(row.reason)},
                         {"file", row.source ? Json(row.source->file) : Json()},
                         {"line", row.source ? Json(row.source->line) : Json()}});
}

void print_json(Output& output, const Inspection& inspection, bool with_traceable) {
    std::vector<Json> skipped;
    std::vector<Json> traced;
    for (const Row& row : inspection.rows) (row.reason.empty() ? traced : skipped).push_back(to_json(row));
    Json::Members members = {{"schema_version", JsonReport::kSchemaVersion},
                             {"module", inspection.module},
                             {"module_skipped", Json::if_known(inspection.module_skipped)},
                             {"functions", inspection.functions},
                             {"traceable", inspection.traceable},
                             {"skipped", skipped}};
    if (with_traceable) members.emplace_back("traced", traced);
    output.print("{}\n", Json::object(members).text());
}

void print_csv(Output& output, const Inspection& inspection) {
    output.write("\"Name\",\"Address\",\"Size\",\"Reason\",\"File\",\"Line\"\n");
    for (const Row& row : inspection.rows) {
        output.print("{},{:#0{}x},{},{},{},{}\n", csv_string(row.name), row.address, inspection.address_width,
                     row.size, csv_string(row.reason), csv_string(row.source ? row.source->file : ""),
                     row.source ? fmt::to_string(row.source->line) : "");
    }
}

std::string headline(const Inspection& inspection) {
    if (!inspection.module_skipped.empty())
        return fmt::format("{} is not traced: {}.", inspection.module, inspection.module_skipped);
    if (inspection.functions == 0)
        return fmt::format("{} has no functions that an unwind table or a symbol describes.",
                           inspection.module);
    // Rounded down, so that 100% means all.
    uint64_t per_mille = inspection.traceable * 1000 / inspection.functions;
    return fmt::format("{}: {} of {} can be traced ({}.{}%).", inspection.module,
                       format_count(inspection.traceable), format_count(inspection.functions, "function"),
                       per_mille / 10, per_mille % 10);
}

void print_table(Output& output, const Inspection& inspection) {
    print_paragraph(output, printable(headline(inspection)), Style::kBold);
    if (inspection.rows.empty()) return;
    output.write("\n");
    Table table(output, {{"Address", TableColumn::kNumber, 2},
                         {"Bytes", TableColumn::kNumber, 1},
                         {"Skipped because", TableColumn::kText},
                         {"Name", TableColumn::kName}});
    for (const Row& row : inspection.rows) {
        table.add({{fmt::format("{:#0{}x}", row.address, inspection.address_width)},
                   {format_count(row.size)},
                   row.reason.empty() ? Cell{"-"} : Cell{std::string(row.reason), Style::kNotable},
                   {row.name}});
    }
    table.finish();
}

// A file in this folder comes first, since it may be a library.
std::filesystem::path find_file(const std::string& name) {
    std::error_code ignored;  // opening it says what is wrong
    try {
        return std::filesystem::exists(name, ignored) ? name : recorder::search_path(name).string();
    } catch (const recorder::CannotRun&) {
        return name;
    }
}

int run(const Arguments& arguments) {
    const Format format = parse_format(arguments);
    const bool with_traceable = arguments.has("--all");
    const uint64_t limit = parse_row_limit(arguments, kTableRows);
    const binary::ElfFile file(find_file(arguments.value("FILE").value_or("")));
    const Inspection inspection = inspect(file, with_traceable, limit);

    std::vector<std::string> remarks;
    if (inspection.left_out > 0)
        remarks.push_back(
            fmt::format("{} left out; --limit 0 shows all", format_count(inspection.left_out, "more row")));
    if (file.is_static())
        remarks.emplace_back(
            "this program is statically linked, so `luge record` cannot trace it; link it dynamically, "
            "or sample it with --sample 1000");
    if (format != Format::kTable && inspection.functions == 0) remarks.push_back(headline(inspection));

    Output output(arguments.value("--output").value_or("-"));
    if (format == Format::kJson) print_json(output, inspection, with_traceable);
    if (format == Format::kCsv) print_csv(output, inspection);
    if (format == Format::kTable) print_table(output, inspection);
    print_remarks(output, format, remarks);
    return 0;
}

}  // namespace

Command inspect_command() {
    return {
        .name = "inspect",
        .summary = "Show which functions of a binary can be traced, and why not the others",
        .operands = {{"FILE", "A program or shared library", true}},
        .options = joined({{{"--all", "", "List the traceable functions too"}}, report_options(kTableRows)}),
        .examples = {"luge inspect /usr/bin/git", "luge inspect --all --format csv libexample.so"},
        .run = run};
}

}  // namespace luge::cli
