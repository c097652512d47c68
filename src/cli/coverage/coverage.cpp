// `luge coverage`: which functions ran, and which never did?
#include <algorithm>
#include <array>

#include "cli/commands.h"
#include "cli/coverage/lcov.h"
#include "cli/messages.h"
#include "cli/reading.h"
#include "cli/table.h"
#include "support/error.h"
#include "support/name_pattern.h"
#include "support/units.h"

namespace luge::cli {
namespace {

constexpr uint64_t kTableRows = 30;
constexpr std::array<const char*, 4> kCoverageNames = {"ran", "never", "uncalled", "unknown"};

using Modules = std::vector<CoveredModule>;
using Tally = std::array<uint64_t, kCoverageNames.size()>;

const char* name_of(Coverage coverage) { return kCoverageNames[static_cast<size_t>(coverage)]; }

bool passes(const Arguments& arguments, const char* only, const char* skip, auto matches) {
    return (!arguments.has(only) || std::ranges::any_of(arguments.values(only), matches)) &&
           std::ranges::none_of(arguments.values(skip), matches);
}

bool is_chosen(const Arguments& arguments, const CoveredFunction& function) {
    return passes(
               arguments, "--only", "--skip",
               [&](const std::string& glob) { return name_matches(glob, function.name, function.symbol); }) &&
           passes(arguments, "--source", "--skip-source",
                  [&](const std::string& glob) { return path_matches(glob, function.source.file); });
}

Modules cover_modules(const Arguments& arguments, const Evidence& evidence) {
    Modules modules;
    for (const auto& [key, own] : evidence.modules) {
        const trace::Module& module = own.descriptions.back();
        if (!module.not_traced.empty() ||
            !passes(arguments, "--module", "--skip-module", [&](const std::string& glob) {
                return glob_matches(glob, module.name) || path_matches(glob, module.path);
            }))
            continue;
        try {
            const bool was_also_untraced = evidence.modules.contains({key.first, 0});
            modules.push_back(cover_module(module, own, !evidence.doubts.empty(), was_also_untraced));
        } catch (const Error& error) {
            warn(fmt::format("left out {}: {}", module.name, error.what()));
            continue;
        }
        std::erase_if(modules.back().functions,
                      [&](const CoveredFunction& function) { return !is_chosen(arguments, function); });
        if (modules.back().functions.empty()) modules.pop_back();
    }
    if (modules.empty())
        throw Error(
            "there are no functions to list: coverage needs the very files that were traced, and filters "
            "that "
            "match some; `luge info` lists the modules");
    std::ranges::stable_sort(modules, {}, &CoveredModule::name);
    return modules;
}

struct FileRow {
    std::string_view module;
    std::string_view file;
    Tally tally{};
};

std::vector<FileRow> file_rows(const Modules& modules) {
    std::vector<FileRow> rows;
    for (const CoveredModule& module : modules) {
        for (const CoveredFunction& function : module.functions) {
            if (&function == module.functions.data() || rows.back().file != function.source.file)
                rows.push_back({module.name, function.source.file});
            rows.back().tally[static_cast<size_t>(function.coverage)]++;
        }
    }
    return rows;
}

struct FunctionRow {
    std::string_view module;
    const CoveredFunction* function;
};

std::vector<FunctionRow> function_rows(const Modules& modules, const std::vector<std::string>& shown) {
    std::vector<FunctionRow> rows;
    for (const CoveredModule& module : modules)
        for (const CoveredFunction& function : module.functions)
            if (shown.empty() || std::ranges::count(shown, name_of(function.coverage)) > 0)
                rows.push_back({module.name, &function});
    return rows;
}

void print_files(Output& output, std::span<const FileRow> rows, uint64_t limit) {
    Tally all{};
    for (const FileRow& row : rows) std::ranges::transform(all, row.tally, all.begin(), std::plus());
    print_paragraph(output,
                    fmt::format("Of {}, {} ran, {} never did, {} uncalled and {} unknown.",
                                format_count(all[0] + all[1] + all[2] + all[3], "function"),
                                format_count(all[0]), format_count(all[1]),
                                format_count(all[2]) + (all[2] == 1 ? " is" : " are"), format_count(all[3])),
                    Style::kBold);
    output.write("\n");
    Table table(output, {{"Ran"},
                         {"Never"},
                         {"Uncalled"},
                         {"Unknown"},
                         {"Module", TableColumn::kText},
                         {"Source file", TableColumn::kText}});
    for (const FileRow& row : rows.first(std::min<uint64_t>(rows.size(), limit))) {
        std::vector<Cell> cells;
        for (const uint64_t count : row.tally) cells.push_back({format_count(count)});
        cells.push_back({std::string(row.module)});
        cells.push_back({std::string(row.file.empty() ? "-" : row.file)});
        table.add(std::move(cells));
    }
    table.finish();
}

void print_functions(Output& output, std::span<const FunctionRow> rows) {
    if (rows.empty()) return;
    output.write("\n");
    Table table(output, {{"Coverage", TableColumn::kText},
                         {"Calls"},
                         {"Module", TableColumn::kText, 1},
                         {"Source", TableColumn::kText, 2},
                         {"Name", TableColumn::kName}});
    for (const auto& [module, function] : rows) {
        const std::string file = std::filesystem::path(function->source.file).filename();
        table.add(
            {{name_of(function->coverage),
              function->coverage == Coverage::kNever ? Style::kNotable : Style::kPlain},
             {function->calls == 0 ? "-"
                                   : format_count(function->calls) + (function->has_all_calls ? "" : "+")},
             {std::string(module)},
             {file.empty() ? "-" : fmt::format("{}:{}", file, function->source.line)},
             {.text = function->name,
              .remark = function->reason.empty() ? "" : fmt::format(" ({})", function->reason)}});
    }
    table.finish();
}

void print_csv(Output& output, std::span<const FunctionRow> rows) {
    output.write(R"("Name","Coverage","Calls","HasAllCalls","Module","File","Line","Symbol","Reason")"
                 "\n");
    for (const auto& [module, function] : rows) {
        output.print("{},\"{}\",{},{:d},{},{},{},{},{}\n", csv_string(function->name),
                     name_of(function->coverage), function->calls, function->has_all_calls,
                     csv_string(module), csv_string(function->source.file),
                     function->source.line != 0 ? fmt::to_string(function->source.line) : "",
                     csv_string(function->symbol), csv_string(function->reason));
    }
}

void print_json(Output& output, std::span<const FunctionRow> rows, std::span<const FileRow> files,
                const Evidence& evidence) {
    JsonReport report(output);
    for (const auto& [module, function] : rows) {
        report.add({{"name", function->name},
                    {"coverage", name_of(function->coverage)},
                    {"calls", function->calls},
                    {"has_all_calls", function->has_all_calls},
                    {"module", module},
                    {"file", Json::if_known(function->source.file)},
                    {"line", function->source.line != 0 ? Json(function->source.line) : Json()},
                    {"symbol", Json::if_known(function->symbol)},
                    {"address", function->address ? Json(fmt::format("{:#x}", *function->address)) : Json()},
                    {"reason", Json::if_known(function->reason)}});
    }
    std::vector<Json> tallies;
    for (const FileRow& row : files) {
        Json::Members members = {{"module", row.module}, {"file", Json::if_known(row.file)}};
        for (size_t index = 0; index < row.tally.size(); index++)
            members.emplace_back(kCoverageNames[index], row.tally[index]);
        tallies.push_back(Json::object(members));
    }
    report.finish(evidence.is_complete, {{"files", tallies}, {"doubts", evidence.doubts}});
}

int run(const Arguments& arguments) {
    const std::string given = arguments.value("--output").value_or("");
    const bool is_lcov = arguments.has("--format") ? arguments.value("--format") == "lcov"
                                                   : given.ends_with(".info") || given.ends_with(".lcov");
    if (is_lcov && (arguments.has("--show") || arguments.has("--limit")))
        throw UsageError("--show and --limit have no meaning for --format lcov");
    const Format format = is_lcov ? Format::kCsv : parse_format(arguments);
    const uint64_t limit = parse_row_limit(arguments, kTableRows);
    std::vector<std::string> folders = arguments.values("TRACE");
    if (folders.empty()) folders.emplace_back(kDefaultTrace);
    Evidence evidence;
    std::string path;
    for (const std::string& folder : folders) {
        const trace::Trace trace = open_trace(std::filesystem::path(folder));
        evidence.add(trace);
        path = output_path(arguments, trace);
    }
    const Modules modules = cover_modules(arguments, evidence);
    const std::vector<FileRow> files = file_rows(modules);
    const std::vector<FunctionRow> all = function_rows(modules, arguments.values("--show"));
    const auto rows = std::span(all).first(std::min<uint64_t>(all.size(), limit));

    std::vector<std::string> remarks;
    Output output(path);
    if (is_lcov) {
        if (const uint64_t left_out = write_lcov(modules, output); left_out > 0)
            remarks.push_back(
                fmt::format("left out {} without a source line, or not known to have run or not",
                            format_count(left_out, "function")));
    } else if (format == Format::kTable) {
        print_files(output, files, limit);
        print_functions(output, rows);
    } else if (format == Format::kCsv) {
        print_csv(output, rows);
    } else {
        print_json(output, rows, files, evidence);
    }
    if (!is_lcov && (rows.size() < all.size() || (format == Format::kTable && files.size() > limit)))
        remarks.emplace_back("more rows are left out; --limit 0 shows all, and --show chooses among them");
    if (!evidence.doubts.empty())
        remarks.push_back(printable("no function is known never to have run, since " + evidence.doubts[0]));
    print_remarks(output, format, remarks);
    return 0;
}

}  // namespace

Command coverage_command() {
    auto globs = [](const char* name, const char* help) {
        return Option{.name = name, .value = "GLOB", .help = help, .repeatable = true};
    };
    std::vector<Option> report = report_options(kTableRows);
    std::ranges::find(report, "--format", &Option::name)->choices.emplace_back("lcov");
    return {
        .name = "coverage",
        .summary = "List the functions that ran, and those that never did",
        .operands = {{.name = "TRACE",
                      .help = fmt::format("The folders of one or more traces (default: {})", kDefaultTrace),
                      .takes_many = true}},
        .options = joined({report,
                           filter_options({"--only", "--skip"}),
                           {{.name = "--show",
                             .value = "COVERAGE",
                             .help = "List only these functions",
                             .repeatable = true,
                             .choices = {kCoverageNames.begin(), kCoverageNames.end()}},
                            globs("--module", "Only this program or library"),
                            globs("--skip-module", "Not this program or library"),
                            globs("--source", "Only the functions from this source file"),
                            globs("--skip-source", "Not the functions from this source file")}}),
        .examples = {"luge coverage --show never --source 'src/*'",
                     "luge coverage tests/*.trace --format lcov -o coverage.info"},
        .run = run};
}

}  // namespace luge::cli
