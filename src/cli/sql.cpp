// `luge sql`: any other question.
#include <algorithm>

#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/table.h"
#include "formats/sqlite/query.h"
#include "support/error.h"

namespace luge::cli {
namespace {

constexpr uint64_t kTableRows = 1000;

bool is_null(const trace::Argument& value) { return std::holds_alternative<trace::Unknown>(value.value); }
bool is_number(const trace::Argument& value) { return !std::isnan(trace::value_number(value.value)); }

class RowPrinter : public formats::QuerySink {
public:
    RowPrinter(std::string path, Format format, uint64_t limit)
        : path_(std::move(path)), format_(format), rows_left_(limit) {}

    // The file is made only now, so that a wrong query leaves an earlier result alone.
    void begin(std::span<const std::string> columns) override {
        output_.emplace(path_);
        columns_.assign(columns.begin(), columns.end());
        if (format_ == Format::kJson) json_.emplace(*output_);
        if (format_ != Format::kCsv) return;
        for (size_t index = 0; index < columns.size(); index++)
            output_->print("{}{}", index > 0 ? "," : "", csv_string(columns[index]));
        output_->write("\n");
    }

    bool add(std::span<const trace::Argument> row) override {
        has_more_ = rows_left_-- == 0;
        if (has_more_) return false;
        if (format_ == Format::kTable) add_to_table(row);
        if (format_ == Format::kJson) add_json(row);
        if (format_ == Format::kCsv) add_csv(row);
        return true;
    }

    void finish(const trace::Trace& trace, std::vector<std::string> remarks) {
        if (table_) table_->finish();
        if (json_) json_->finish(trace);
        if (format_ == Format::kTable && !table_) output_->write("No rows.\n");
        if (has_more_) remarks.insert(remarks.begin(), "more rows are left out; --limit 0 shows all");
        print_remarks(*output_, format_, remarks);
    }

private:
    void add_to_table(std::span<const trace::Argument> row) {
        if (!table_) {
            std::vector<TableColumn> columns;
            for (const trace::Argument& value : row)
                columns.push_back({value.key, is_number(value) ? TableColumn::kNumber : TableColumn::kText});
            table_.emplace(*output_, std::move(columns));
        }
        std::vector<Cell> cells;
        for (const trace::Argument& value : row)
            cells.push_back(is_null(value) ? Cell{"NULL", Style::kFaint} : Cell{trace::value_text(value)});
        table_->add(std::move(cells));
    }

    // An object cannot have a key twice, as the result of a join may.
    void add_json(std::span<const trace::Argument> row) {
        Json::Members members;
        for (size_t index = 0; index < row.size(); index++) {
            if (std::ranges::count(std::span(columns_).first(index), columns_[index]) > 0)
                columns_[index] += fmt::format(":{}", index + 1);
            members.emplace_back(columns_[index], trace::value_json(row[index]));
        }
        json_->add(members);
    }

    void add_csv(std::span<const trace::Argument> row) {
        for (const trace::Argument& value : row) {
            const std::string text = is_null(value) ? "" : trace::value_text(value);
            output_->print("{}{}", &value == row.data() ? "" : ",",
                           is_null(value) || is_number(value) ? text : csv_string(text));
        }
        output_->write("\n");
    }

    const std::string path_;
    const Format format_;
    uint64_t rows_left_;
    bool has_more_ = false;
    std::vector<std::string> columns_;
    std::optional<Output> output_;
    std::optional<Table> table_;
    std::optional<JsonReport> json_;
};

int run(const Arguments& arguments) {
    const Format format = parse_format(arguments);
    const uint64_t limit = parse_row_limit(arguments, kTableRows);
    const std::string query = arguments.value("QUERY").value_or("");
    if (std::error_code ignored; std::filesystem::is_directory(query, ignored))
        throw UsageError("the query comes before the trace: write `luge sql 'SELECT ...' {}`", query);
    analysis::Filter filter = parse_filter(arguments);
    filter.with_annotations = true;
    const trace::Trace trace = open_trace(arguments);
    require_timeline(trace, "`luge sql`");
    const analysis::Selection selection(trace, std::move(filter), analysis::Selection::Ends::kEverywhere);
    RowPrinter printer(output_path(arguments, trace), format, limit);
    formats::run_query(selection, query, printer);
    std::vector<std::string> remarks;
    if (std::optional<std::string> remark = counted_calls_remark(selection)) remarks.push_back(*remark);
    printer.finish(trace, remarks);
    warn_about(selection);
    return 0;
}

}  // namespace

Command sql_command() {
    return {.name = "sql",
            .summary = "Run a query in SQL on the trace",
            .operands = {{"QUERY", "In SQLite's dialect, on the tables of the SQLite export", true},
                         trace_operand()},
            .options = joined({report_options(kTableRows), filter_options()}),
            .examples =
                {"luge sql 'SELECT name, count(*), max(duration_ns) FROM calls GROUP BY 1 ORDER BY 3 DESC'",
                 "luge sql \"SELECT arguments FROM calls WHERE name = 'open'\" server.trace"},
            .run = run};
}

}  // namespace luge::cli
