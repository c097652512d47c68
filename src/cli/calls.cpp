// `luge calls`: what happened, in order?
#include <algorithm>

#include "analysis/call_census.h"
#include "analysis/call_stream.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/table.h"
#include "support/units.h"
#include "trace/arguments.h"
#include "trace/depth_limit.h"

namespace luge::cli {
namespace {

using analysis::Call;

constexpr uint64_t kTableRows = 1000;

class CallPrinter {
public:
    CallPrinter(Output& output, Format format, const trace::Trace& trace)
        : output_(output), trace_(trace), indentation_(output), csv_names_(trace.names.size()) {
        constexpr size_t kDurationWidth = 8;
        if (format == Format::kJson) json_.emplace(output);
        if (format == Format::kCsv)
            output.write(
                R"("StartNs","DurationNs","Pid","Tid","Fiber","Depth","Name","Kind","Module","Ending",)"
                R"("Role","Args")"
                "\n");
        if (format == Format::kTable) {
            table_.emplace(output, std::vector<TableColumn>{
                                       {"Start", TableColumn::kNumber, 0, exact_seconds(trace.end).size()},
                                       {"Duration", TableColumn::kNumber, 0, kDurationWidth},
                                       {"Thread"},
                                       {"Call", TableColumn::kName}});
        }
    }

    void print(const Call& call, const analysis::CallStream& stream) {
        if (table_) {
            print_moved_callers(call, stream);
            print_table_row(call);
        } else if (json_) {
            print_json_row(call);
        } else {
            print_csv_row(call);
        }
    }

    void finish() {
        if (table_) table_->finish();
        if (json_) json_->finish(trace_);
    }

private:
    int pid_of(const Call& call) const { return trace_.processes[trace_.tracks[call.track].process].pid; }

    Cell thread_cell(const Call& call) const { return {trace_.tracks[call.track].label(), Style::kFaint}; }

    // Repeats the callers that have outlived an outer call. Without those rows, the indentation would put the
    // call under a caller that has ended.
    void print_moved_callers(const Call& call, const analysis::CallStream& stream) {
        for (size_t depth = call.depth - stream.moved_callers(); depth < call.depth; depth++) {
            table_->add({{},
                         {},
                         thread_cell(call),
                         {trace_.names[stream.callers()[depth].name].text, Style::kFaint,
                          indentation_.at(depth), " [continued]"}});
        }
    }

    void print_table_row(const Call& call) {
        Cell name = name_cell(trace_.names[call.name]);
        name.indent = indentation_.at(call.depth);
        if (call.stack != 0 && call.depth == 0) name.remark += fmt::format(" [fiber {}]", call.stack);
        if (call.inherited) name.remark += " [inherited]";
        if (call.outcome != trace::Outcome::kReturned)
            name.remark += fmt::format(" [{}]", trace::outcome_name(call.outcome));
        name.remark += arguments_remark(trace_.names[call.name], call.arguments);
        const std::string duration =
            trace_.names[call.name].role == trace::Role::kCall ? format_duration(call.duration()) : "";
        table_->add({{exact_seconds(call.start), Style::kFaint},
                     call.is_finished() ? Cell{duration} : Cell{">" + duration, Style::kNotable},
                     thread_cell(call),
                     std::move(name)});
    }

    void print_json_row(const Call& call) {
        const trace::Name& name = trace_.names[call.name];
        json_->add({{"start_ns", call.start},
                    {"duration_ns", call.duration()},
                    {"pid", pid_of(call)},
                    {"tid", trace_.tracks[call.track].thread_id()},
                    {"fiber", call.stack != 0 ? Json(call.stack) : Json()},
                    {"depth", call.depth},
                    {"name", name.text},
                    {"kind", trace::kind_name(name.kind)},
                    {"module", Json::if_known(trace_.module_name(call.name))},
                    {"ending", trace::outcome_name(call.outcome)},
                    {"inherited", call.inherited},
                    {"role", trace::role_name(name.role)},
                    {"args", trace::arguments_json(trace::read_arguments(call.arguments))}});
    }

    void print_csv_row(const Call& call) {
        std::string& fields = csv_names_[call.name];
        if (fields.empty()) {
            const trace::Name& name = trace_.names[call.name];
            fields = fmt::format("{},\"{}\",{}", csv_string(name.text), trace::kind_name(name.kind),
                                 csv_string(trace_.module_name(call.name)));
        }
        output_.print("{},{},{},{},{},{},{},\"{}\",\"{}\",{}\n", call.start, call.duration(), pid_of(call),
                      trace_.tracks[call.track].tid, call.stack != 0 ? std::to_string(call.stack) : "",
                      call.depth, fields, trace::outcome_name(call.outcome),
                      trace::role_name(trace_.names[call.name].role),
                      csv_string(trace::arguments_text(trace::read_arguments(call.arguments))));
    }

    Output& output_;
    const trace::Trace& trace_;
    const Indentation indentation_;
    std::optional<Table> table_;
    std::optional<JsonReport> json_;
    std::vector<std::string> csv_names_;
};

std::string later_calls(const analysis::Selection& selection, uint64_t begun) {
    try {
        return format_count(std::max(analysis::count_calls(selection), begun + 1) - begun, "later call");
    } catch (const trace::TooDeep&) {
        return "later calls";  // the rows are sound without their number
    }
}

int run(const Arguments& arguments) {
    const Format format = parse_format(arguments);
    const uint64_t limit = parse_row_limit(arguments, kTableRows);
    const std::optional<uint32_t> levels = parse_depth(arguments);
    analysis::Filter filter = parse_filter(arguments);
    filter.with_annotations = true;
    const trace::Trace trace = open_trace(arguments);
    require_timeline(trace, "`luge calls`");
    const analysis::Selection selection(trace, std::move(filter), analysis::Selection::Ends::kEverywhere);

    Output output(output_path(arguments, trace));
    // Progress would get between streaming rows on a terminal or in a pager.
    std::optional<analysis::CallStream> stream(
        std::in_place, selection,
        writes_to_file(arguments) || limit <= kTableRows ? "Reading the trace" : "");
    uint64_t begun = 0;
    auto next = [&] {
        const Call* call = stream->next();
        for (; call && levels && call->depth >= *levels; call = stream->next()) begun += call->begins;
        return call;
    };
    const Call* call = next();
    if (!call) explain_nothing(selection);
    const trace::Nanos first_at = call ? call->from : 0;
    CallPrinter printer(output, format, trace);
    for (uint64_t rows = 0; call && rows < limit; rows++, call = next()) {
        begun += call->begins;
        printer.print(*call, *stream);
    }
    const std::optional<trace::Nanos> resume_at = call ? std::optional(call->from) : std::nullopt;
    stream.reset();

    std::vector<std::string> remarks;
    if (resume_at) {
        // The rows may all be of one moment.
        const std::string going_on =
            *resume_at > first_at ? "--from " + exact_seconds(*resume_at) : "a higher --limit";
        remarks.push_back(fmt::format(
            "{} left out; go on with {}, thin them with --min-duration, or show all with --limit 0",
            later_calls(selection, begun), going_on));
    }
    if (std::optional<std::string> remark = counted_calls_remark(selection)) remarks.push_back(*remark);
    printer.finish();
    print_remarks(output, format, remarks);
    warn_about(selection);
    return 0;
}

}  // namespace

Command calls_command() {
    return {
        .name = "calls",
        .summary = "List the calls in the order in which they began",
        .operands = {trace_operand()},
        .options = joined(
            {{{"--depth", "N", "Only the first N levels"}}, report_options(kTableRows), filter_options()}),
        .examples = {"luge calls --min-duration 1ms", "luge calls --from 1.5s --to 1.501s --thread worker",
                     "luge calls --under parse --format csv -o parse.csv"},
        .run = run};
}

}  // namespace luge::cli
