// Chrome's JSON trace events. A slice is a begin and an end, since a start and a duration leave the nesting
// open when times are equal.
#include <fmt/compile.h>

#include "formats/timeline.h"
#include "support/json.h"

namespace luge::formats {
namespace {

class ChromeSink : public TimelineSink {
public:
    ChromeSink(const trace::Trace& trace, Output& output)
        : trace_(trace), output_(output), names_(trace.names.size()) {}

    void add_process(const trace::ProcessInfo& process, int64_t pid) override {
        add_metadata("process_name", fmt::format(R"("pid":{})", pid), process.program());
    }

    void add_lane(const TimelineLane& lane) override {
        lanes_.push_back(fmt::format(R"("pid":{},"tid":{})", lane.pid, lane.tid));
        if (!lane.name.empty()) add_metadata("thread_name", lanes_.back(), lane.name);
    }

    void begin(const TimelineLane& lane, trace::Nanos time, const analysis::Call& call) override {
        std::string& name = names_[call.name];
        if (name.empty()) {
            name = fmt::format(R"(,"name":{},"cat":{})", json_string(trace_.names[call.name].text),
                               json_string(category_of(trace_, call.name)));
        }
        start_event('B', lane, time);
        output_.write(name);
        if (call.outcome != trace::Outcome::kReturned)
            output_.print(R"(,"args":{{"ending":"{}"}})", trace::outcome_name(call.outcome));
        output_.write("}");
    }

    void end(const TimelineLane& lane, trace::Nanos time, const Slice&) override {
        start_event('E', lane, time);
        output_.write("}");
    }

private:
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
    std::vector<std::string> names_;  // each as the fields of an event, like the lanes
    std::vector<std::string> lanes_;
    std::string_view separator_ = "\n";
    fmt::memory_buffer line_;
};

}  // namespace

Exported write_chrome(const analysis::Selection& selection, const ExportOptions& options, Output& output) {
    output.write(R"({"displayTimeUnit":"ns","traceEvents":[)");
    ChromeSink sink(selection.trace(), output);
    Exported exported = write_timeline(selection, options, sink);
    output.write("\n]}\n");
    return exported;
}

}  // namespace luge::formats
