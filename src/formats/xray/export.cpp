// XRay's basic log, in nanoseconds, with its map beside it.
#include <set>

#include "formats/staging.h"
#include "formats/timeline.h"
#include "formats/xray/log.h"
#include "formats/xray/map.h"
#include "support/overloaded.h"
#include "support/units.h"
#include "trace/block.h"

namespace luge::formats {
namespace {

using trace::bytes_of;
using trace::Nanos;
using xray::Step;

// The log has room for one integer.
std::optional<uint64_t> first_argument(std::string_view note) {
    using Number = std::optional<uint64_t>;
    const std::vector<trace::Argument> arguments = trace::read_arguments(note);
    if (arguments.empty()) return std::nullopt;
    return std::visit(
        Overloaded{[](int64_t value) { return Number(value); }, [](uint64_t value) { return Number(value); },
                   [](trace::Address address) { return Number(address.value); },
                   [](const auto&) { return Number(); }},
        arguments[0].value);
}

class XRaySink : public TimelineSink {
public:
    XRaySink(const trace::Trace& trace, Output& output)
        : trace_(trace), output_(output), id_of_name_(trace.names.size()) {
        const xray::Header header;
        output_.write(bytes_of(&header));
    }

    void add_process(const trace::ProcessInfo&, int64_t) override {}

    // llvm-xray tells stacks apart by the thread id alone, which `exec` keeps and later threads may get.
    void add_lane(const TimelineLane& lane) override {
        tids_.push_back(taken_tids_.insert(lane.tid).second ? lane.tid : kFirstInventedTid + lane.id);
    }

    void begin(const TimelineLane& lane, Nanos time, const analysis::Call& call) override {
        if (id_of_name_[call.name] == 0) {
            functions.push_back(&trace_.names[call.name]);
            id_of_name_[call.name] = functions.size();
        }
        const std::optional<uint64_t> argument = first_argument(call.arguments);
        add_record(argument ? Step::kEntryWithArgument : Step::kEntry, lane, time, call.name);
        if (!argument) return;
        const xray::ArgumentRecord record{.function = id_of_name_[call.name],
                                          .tid = tids_[lane.id],
                                          .pid = static_cast<uint32_t>(lane.pid),
                                          .value = *argument};
        output_.write(bytes_of(&record));
    }

    void end(const TimelineLane& lane, Nanos time, const Slice& slice) override {
        add_record(Step::kExit, lane, time, slice.name);
        left_out += slice.annotations.size();
    }

    void instant(const TimelineLane& lane, Nanos time, const analysis::Call& call) override {
        if (trace_.names[call.name].role != trace::Role::kInstant) {
            left_out++;
            return;
        }
        begin(lane, time, call);
        end(lane, time, {call.name});
    }

    std::vector<const trace::Name*> functions;
    uint64_t left_out = 0;

private:
    void add_record(Step step, const TimelineLane& lane, Nanos time, trace::NameId name) {
        const xray::FunctionRecord record{.step = step,
                                          .function = id_of_name_[name],
                                          .ticks = static_cast<uint64_t>(time),
                                          .tid = tids_[lane.id],
                                          .pid = static_cast<uint32_t>(lane.pid)};
        output_.write(bytes_of(&record));
    }

    const trace::Trace& trace_;
    Output& output_;
    std::vector<uint32_t> id_of_name_;
    std::vector<uint32_t> tids_;  // by lane
    std::set<int64_t> taken_tids_;
};

}  // namespace

Exported write_xray(const analysis::Selection& selection, const ExportOptions& options,
                    const std::string& path) {
    const Staging staging(path);
    Output log(staging.folder() / "log");
    Output yaml(staging.folder() / "yaml");
    Output elf(staging.folder() / "elf");
    XRaySink sink(selection.trace(), log);
    Exported exported = write_timeline(selection, options, sink);
    xray::write_yaml_map(sink.functions, yaml);
    xray::write_elf_map(sink.functions, elf);
    for (Output* output : {&log, &yaml, &elf}) output->flush();

    exported.calls -= sink.left_out;
    exported.path = path;
    exported.bytes = staging.bytes();
    staging.move_out("log", path);
    staging.move_out("yaml", path + std::string(xray::kYamlMapSuffix));
    staging.move_out("elf", path + std::string(xray::kElfMapSuffix));
    exported.remarks.push_back(fmt::format("for names, give llvm-xray `-m {}{}`", path, xray::kElfMapSuffix));
    if (sink.left_out > 0) {
        exported.remarks.push_back(
            fmt::format("left out {} of counters, flows and annotations, which XRay lacks",
                        format_count(sink.left_out, "value")));
    }
    return exported;
}

}  // namespace luge::formats
