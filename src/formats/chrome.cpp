// Chrome's JSON trace events. A slice is a begin and an end, since a start and a duration leave the nesting
// open when times are equal.
#include <fmt/compile.h>

#include "analysis/event_values.h"
#include "formats/timeline.h"
#include "formats/values.h"
#include "support/json.h"

namespace luge::formats {
namespace {

class ChromeSink : public TimelineSink {
public:
    ChromeSink(const trace::Trace& trace, Output& output)
        : trace_(trace), output_(output), names_(trace.names.size()) {}

    void add_process(const trace::ProcessInfo& process, int64_t pid) override {
        add_metadata("process_name", fmt::format(R"("pid":{})", pid), process.title());
    }

    void add_lane(const TimelineLane& lane) override {
        lanes_.push_back(fmt::format(R"("pid":{},"tid":{})", lane.pid, lane.tid));
        if (!lane.name.empty()) add_metadata("thread_name", lanes_.back(), lane.name);
        // This format has no tracks within a thread, but it can keep them next to it.
        output_.print(R"(,{}{{"ph":"M",{},"name":"thread_sort_index","args":{{"sort_index":{}}}}})", '\n',
                      lanes_.back(), lane.beside.value_or(lane.id));
    }

    void begin(const TimelineLane& lane, trace::Nanos time, const analysis::Call& call) override {
        start_event('B', lane, time);
        output_.write(fields_of(call.name));
        end_event(shown_arguments(call));
    }

    void end(const TimelineLane& lane, trace::Nanos time, const Slice& slice) override {
        start_event('E', lane, time);
        end_event(slice.annotations);
    }

    void instant(const TimelineLane& lane, trace::Nanos time, const analysis::Call& call) override {
        const trace::Role role = trace_.names[call.name].role;
        if (role == trace::Role::kFlow) return add_flow_point(lane, time, call);
        // JSON has no infinity and no NaN, so such values of a counter show as instants.
        const bool is_counter =
            role == trace::Role::kCounter && std::isfinite(analysis::counter_value(call.arguments));
        start_event(is_counter ? 'C' : 'i', lane, time);
        output_.write(fields_of(call.name));
        if (!is_counter) output_.write(R"(,"s":"t")");
        end_event(trace::read_arguments(call.arguments));
    }

private:
    // An arrow can only be tied to a slice.
    void add_flow_point(const TimelineLane& lane, trace::Nanos time, const analysis::Call& call) {
        const analysis::FlowPoint point = analysis::flow_point(call.name, call.arguments);
        begin(lane, time, call);
        start_event(point.step == analysis::FlowStep::kStart  ? 's'
                    : point.step == analysis::FlowStep::kStep ? 't'
                                                              : 'f',
                    lane, time);
        output_.print(R"({},"id":"{:#x}","bp":"e"}})", fields_of(call.name), point.link);
        end(lane, time, {});
    }

    const std::string& fields_of(trace::NameId name) {
        if (names_[name].empty()) {
            names_[name] = fmt::format(R"(,"name":{},"cat":{})", json_string(trace_.names[name].text),
                                       json_string(category_of(trace_, name)));
        }
        return names_[name];
    }

    void end_event(std::span<const trace::Argument> arguments) {
        if (!arguments.empty()) output_.print(R"(,"args":{})", trace::arguments_json(arguments).text());
        output_.write("}");
    }

    void add_metadata(std::string_view what, std::string_view ids, std::string_view name) {
        output_.print(R"({}{{"ph":"M",{},"name":"{}","args":{{"name":{}}}}})",
                      std::exchange(separator_, ",\n"), ids, what, json_string(name));
    }

    void start_event(char phase, const TimelineLane& lane, trace::Nanos time) {
        line_.clear();
        fmt::format_to(fmt::appender(line_), FMT_COMPILE(",\n{{\"ph\":\"{}\",{},\"ts\":{}.{:03}"), phase,
                       lanes_[lane.id], time / 1000, time % 1000);
        output_.write({line_.data(), line_.size()});
    }

    const trace::Trace& trace_;
    Output& output_;
    std::vector<std::string> names_;  // by name, formatted as the fields of an event
    std::vector<std::string> lanes_;
    std::string_view separator_ = "\n";
    fmt::memory_buffer line_;
};

}  // namespace

Exported write_chrome(const analysis::Selection& selection, const ExportOptions& options, Output& output) {
    output.write(R"({"displayTimeUnit":"ns","traceEvents":[)");
    ChromeSink sink(selection.trace(), output);
    Exported exported = write_timeline(selection, options, sink, kViewerLevels);
    output.write("\n]}\n");
    return exported;
}

}  // namespace luge::formats
