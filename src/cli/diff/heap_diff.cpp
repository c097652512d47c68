#include "cli/diff/heap_diff.h"

#include <algorithm>

#include "cli/table.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::FunctionHeap;
using analysis::HeapChange;
using analysis::HeapChanges;

// In the order of analysis::kComparedMeasures.
constexpr std::array<std::string_view, 4> kKeys = {"peak", "leaks", "bytes", "allocations"};
constexpr std::array<std::string_view, 4> kHeadings = {"Peak", "Leaks", "Bytes", "Allocations"};
constexpr size_t kAllocations = 3;

bool has_changed(const HeapChange& change) { return std::abs(change.values.change()) > change.noise; }

std::string text_of(size_t measure, double value) {
    return (measure == kAllocations ? format_count(std::llround(value)) : format_size(std::llround(value)));
}

void print_table(Output& output, const HeapChanges& whole, std::span<const FunctionHeap> functions) {
    std::vector<std::string> parts;
    std::vector<TableColumn> columns;
    for (size_t measure = 0; measure < kKeys.size(); measure++) {
        const analysis::OldAndNew values = whole[measure].values;
        parts.push_back(fmt::format("{} {} → {}", kKeys[measure], text_of(measure, values.old_value),
                                    text_of(measure, values.new_value)));
        columns.push_back({std::string(kHeadings[measure])});
    }
    print_paragraph(output, fmt::format("Heap: {}", fmt::join(parts, ", ")), Style::kBold);
    if (functions.empty()) return;
    columns.push_back({"Allocated in", TableColumn::kName});
    Table table(output, std::move(columns));
    for (const FunctionHeap& function : functions) {
        std::vector<Cell> cells;
        for (size_t measure = 0; measure < kKeys.size(); measure++) {
            const double change = function.own[measure].values.change();
            cells.push_back(has_changed(function.own[measure])
                                ? Cell{(change > 0 ? "+" : "-") + text_of(measure, std::abs(change)),
                                       change > 0 ? Style::kNotable : Style::kPlain}
                                : Cell{"=", Style::kFaint});
        }
        cells.push_back({function.name});
        table.add(std::move(cells));
    }
    table.finish();
}

Json changes_json(const HeapChanges& changes) {
    Json::Members members;
    for (size_t measure = 0; measure < kKeys.size(); measure++) {
        const HeapChange& change = changes[measure];
        members.emplace_back(kKeys[measure], Json::object({{"old", std::llround(change.values.old_value)},
                                                           {"new", std::llround(change.values.new_value)},
                                                           {"noise", std::llround(change.noise)}}));
    }
    return Json::object(members);
}

void print_csv(Output& output, std::span<const FunctionHeap> functions) {
    output.write("\"Name\"");
    for (std::string_view heading : kHeadings) output.print(R"(,"Old{0}","New{0}")", heading);
    output.write("\n");
    for (const FunctionHeap& function : functions) {
        output.write(csv_string(function.name));
        for (const HeapChange& change : function.own)
            output.print(",{},{}", std::llround(change.values.old_value),
                         std::llround(change.values.new_value));
        output.write("\n");
    }
}

}  // namespace

void print_heap_diff(Output& output, Format format, const HeapDiff& diff) {
    std::span<const FunctionHeap> functions = diff.comparison.functions;
    if (format == Format::kTable && !diff.lists_all)
        functions = functions.first(std::ranges::count_if(functions, [](const FunctionHeap& function) {
            return std::ranges::any_of(function.own, has_changed);
        }));
    std::vector<std::string> remarks;
    if (functions.size() > diff.limit) {
        remarks.push_back(fmt::format("{} left out; --limit 0 shows all",
                                      format_count(functions.size() - diff.limit, "more function")));
        functions = functions.first(diff.limit);
    }
    if (format == Format::kTable) print_table(output, diff.comparison.whole, functions);
    if (format == Format::kCsv) print_csv(output, functions);
    if (format == Format::kJson) {
        JsonReport report(output);
        for (const FunctionHeap& function : functions)
            report.add({{"name", function.name},
                        {"own", changes_json(function.own)},
                        {"total", changes_json(function.total)}});
        report.finish(diff.is_complete,
                      {{"whole", changes_json(diff.comparison.whole)}, {"gates", diff.gates}});
    }
    print_remarks(output, format, remarks);
}

}  // namespace luge::cli
