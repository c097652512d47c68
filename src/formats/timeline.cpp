#include "formats/timeline.h"

#include <algorithm>
#include <map>

#include "support/units.h"

namespace luge::formats {
namespace {

using analysis::Call;
using trace::Nanos;

// Perfetto keeps 255 levels before version 58, and loses track of the nesting beyond them.
constexpr uint32_t kViewerLevels = 250;
// No Linux process or thread id is as large.
constexpr int64_t kIdsPerHost = 1 << 22;
constexpr int64_t kFirstInventedTid = 1 << 30;

class Timeline {
public:
    Timeline(const analysis::Selection& selection, TimelineSink& sink)
        : trace_(selection.trace()),
          sink_(sink),
          window_end_(selection.filter().to.value_or(INT64_MAX)),
          announced_(trace_.processes.size()) {}

    size_t lane_count() const { return lanes_.size(); }

    void add_lane(const analysis::Lane& source) {
        const trace::TrackInfo& track = trace_.tracks[source.track];
        const trace::ProcessInfo& process = trace_.processes[track.process];
        TimelineLane lane{.id = static_cast<uint32_t>(lanes_.size()),
                          .process = &process,
                          .is_thread = source.stack == 0 && track.type == trace::Track::Type::kThread,
                          .pid = unique_id(process.pid, process),
                          .name = source.stack == 0 ? track.name : fmt::format("fiber {}", source.stack)};
        lane.tid = lane.is_thread ? unique_id(track.tid, process) : kFirstInventedTid + lane.id;
        if (!announced_[process.id]) sink_.add_process(process, lane.pid);
        announced_[process.id] = true;
        sink_.add_lane(lane);
        lanes_.push_back({std::move(lane)});
    }

    void add(const Call& call) {
        LaneState& state = lanes_[call.lane];
        close_to(state, call.depth, call.from);
        state.now = std::max(state.now, call.from);
        sink_.begin(state.lane, state.now, call);
        state.ends.push_back(std::min(call.end, window_end_));
    }

    void finish() {
        for (LaneState& state : lanes_) close_to(state, 0, INT64_MAX);
    }

private:
    struct LaneState {
        TimelineLane lane;
        std::vector<Nanos> ends;  // of the open slices
        Nanos now = 0;
    };

    // The bounds only matter where a block was lost, and keep the nesting right there too.
    void close_to(LaneState& state, size_t depth, Nanos latest) {
        for (; state.ends.size() > depth; state.ends.pop_back()) {
            state.now = std::max(state.now, std::min(state.ends.back(), latest));
            sink_.end(state.lane, state.now);
        }
    }

    int64_t unique_id(int64_t id, const trace::ProcessInfo& process) {
        const std::string& host = trace_.files[process.file].recording.host;
        while (host_of_id_.try_emplace(id, host).first->second != host) id += kIdsPerHost;
        return id;
    }

    const trace::Trace& trace_;
    TimelineSink& sink_;
    const Nanos window_end_;
    std::vector<bool> announced_;
    std::vector<LaneState> lanes_;
    std::map<int64_t, std::string_view> host_of_id_;
};

}  // namespace

Exported write_timeline(const analysis::Selection& selection, const ExportOptions& options,
                        TimelineSink& sink) {
    const uint32_t levels = options.levels.value_or(kViewerLevels);
    Exported exported;
    uint64_t deeper_calls = 0;
    Timeline timeline(selection, sink);
    analysis::CallStream stream(selection, "Exporting");
    while (const Call* call = stream.next()) {
        if (call->lane == timeline.lane_count()) timeline.add_lane(stream.lanes()[call->lane]);
        if (call->depth < levels) timeline.add(*call);
        (call->depth < levels ? exported.calls : deeper_calls)++;
    }
    timeline.finish();
    if (deeper_calls > 0 && !options.levels) {
        exported.remarks.push_back(fmt::format(
            "left out {} more than {} levels deep, which Perfetto cannot show; --skip the recursive "
            "function to see what it calls, or raise --depth",
            format_count(deeper_calls, "call"), levels));
    }
    return exported;
}

std::string_view category_of(const trace::Trace& trace, trace::NameId name) {
    const std::string_view module = trace.module_name(name);
    return module.empty() ? trace::kind_name(trace.names[name].kind) : module;
}

}  // namespace luge::formats
