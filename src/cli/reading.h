// What the commands that read a trace share: their options, and what they say about the trace.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "analysis/selection.h"
#include "cli/command.h"
#include "support/json.h"
#include "support/output.h"

namespace luge::cli {

enum class Format : uint8_t { kTable, kCsv, kJson };

Operand trace_operand();
// --format, --output and --limit.
std::vector<Option> report_options(uint64_t table_rows);
// --thread and --process.
std::vector<Option> track_options();
// All options of the filter, including track_options().
std::vector<Option> filter_options();
// Those of them that have these names.
std::vector<Option> filter_options(std::initializer_list<std::string_view> names);
std::vector<Option> joined(std::initializer_list<std::vector<Option>> lists);

// Names functions from any debug files that were installed after the recording.
trace::Trace open_trace(const std::filesystem::path& folder);
trace::Trace open_trace(const Arguments& arguments);
analysis::Filter parse_filter(const Arguments& arguments);
std::optional<trace::Nanos> parse_time_option(const Arguments& arguments, std::string_view name);
std::optional<double> parse_percent_option(const Arguments& arguments, std::string_view name);
std::optional<uint64_t> parse_count_option(const Arguments& arguments, std::string_view name);
Format parse_format(const Arguments& arguments);
// The value of --limit, where 0 means no limit.
uint64_t parse_limit(const Arguments& arguments, uint64_t otherwise);
// A table has a limit unless told otherwise, and the formats for programs have none.
uint64_t parse_row_limit(const Arguments& arguments, uint64_t table_rows);
std::optional<uint32_t> parse_depth(const Arguments& arguments);
// The value of --output. Its placeholders are about the trace's first program, unless another is given.
std::string output_path(const Arguments& arguments, const trace::Trace& trace,
                        const trace::ProcessInfo* about = nullptr);
bool writes_to_file(const Arguments& arguments);

bool has_timed_calls(const trace::Trace& trace);
// The functions whose probes --overhead took out, in order of time.
std::vector<const trace::Name*> removed_names(const trace::Trace& trace);
// Whether the recording's options, other than its filters and window, left calls out.
bool is_partial(const trace::Trace& trace);
// For an empty result: throws an Error if the filter is to blame.
void explain_nothing(const analysis::Selection& selection);
// The sentence about the counted calls that a result by path or by time lacks, if there are any.
std::optional<std::string> counted_calls_remark(const analysis::Selection& selection);
// Prints remarks under a table, and on standard error beside other formats.
void print_remarks(Output& output, Format format, const std::vector<std::string>& remarks);
// Warns about the filter, and once about all that is wrong with the trace. Call it last.
void warn_about(const analysis::Selection& selection);
// As warn_about(), but without what ran untraced or was killed, for a command that lists those itself.
void warn_briefly_about(const analysis::Selection& selection);

// `{"how": "exit", "code": 3}`
Json end_json(const trace::ProcessEnd& end);

// Streams `{"schema_version": 1, "rows": [...], "complete": true}`.
class JsonReport {
public:
    static constexpr int kSchemaVersion = 1;

    explicit JsonReport(Output& output);
    void add(const Json::Members& row);
    void finish(const trace::Trace& trace, Json::Members more = {});
    void finish(bool is_complete, const Json::Members& more);

private:
    Output& output_;
    bool is_empty_ = true;
};

}  // namespace luge::cli
