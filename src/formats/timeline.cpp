#include "formats/timeline.h"

#include <algorithm>
#include <deque>
#include <map>

#include "support/units.h"

namespace luge::formats {
namespace {

using analysis::Call;
using trace::Nanos;

// No Linux process or thread id is as large.
constexpr int64_t kIdsPerHost = 1 << 22;

// For each process, the first of the programs that it ran in turn. Any other process with its id is on
// another host, is in another namespace, or has got the id later.
std::vector<trace::ProcessId> first_programs_of(const trace::Trace& trace) {
    std::vector<const trace::ProcessInfo*> in_order;
    in_order.reserve(trace.processes.size());
    for (const trace::ProcessInfo& process : trace.processes) in_order.push_back(&process);
    std::ranges::stable_sort(in_order, {}, &trace::ProcessInfo::start);
    std::vector<trace::ProcessId> firsts(in_order.size());
    std::multimap<std::pair<uint32_t, int>, const trace::ProcessInfo*> in_exec;
    for (const trace::ProcessInfo* process : in_order) {
        auto [earlier, end] = in_exec.equal_range({process->file, process->pid});
        while (earlier != end && earlier->second->end.time > process->start) ++earlier;
        firsts[process->id] = earlier != end ? firsts[earlier->second->id] : process->id;
        if (earlier != end) in_exec.erase(earlier);
        if (process->end.how == trace::ProcessEnd::How::kExec)
            in_exec.insert({{process->file, process->pid}, process});
    }
    return firsts;
}
constexpr size_t kMostAnnotations = 1000;  // of one slice

class Timeline {
public:
    Timeline(const analysis::Selection& selection, const analysis::CallStream& stream, TimelineSink& sink)
        : trace_(selection.trace()),
          stream_(stream),
          sink_(sink),
          range_end_(selection.filter().to.value_or(INT64_MAX)),
          announced_(trace_.processes.size()) {}

    void add(const Call& call) {
        while (call.lane >= stacks_.size()) add_stack(stream_.lanes()[stacks_.size()]);
        const trace::Name& name = trace_.names[call.name];
        const Nanos end = std::min(call.end, range_end_);
        LaneState& state = name.crosses ? side_lane_for(call, end) : *stacks_[call.lane].own;
        if (!name.crosses) close_to(state, call.nested_depth, call.from);
        if (name.role == trace::Role::kAnnotation && annotate(call)) return;
        state.now = std::max(state.now, call.from);
        if (name.role != trace::Role::kCall) return sink_.instant(state.lane, state.now, call);
        sink_.begin(state.lane, state.now, call);
        Slice& slice = state.open.emplace_back();
        slice.name = call.name;
        slice.start = call.start;
        slice.end = end;
    }

    void finish() {
        for (LaneState& state : lanes_) close_to(state, 0, INT64_MAX);
    }

private:
    struct LaneState {
        TimelineLane lane;
        std::vector<Slice> open;
        Nanos now = 0;
    };
    // The lanes of one thread or fiber.
    struct Stack {
        LaneState* own;
        std::vector<LaneState*> beside;
    };

    LaneState* add_lane(TimelineLane lane) {
        lane.id = lanes_.size();
        if (!lane.is_thread) lane.tid = kFirstInventedTid + lane.id;
        sink_.add_lane(lane);
        return &lanes_.emplace_back(LaneState{std::move(lane)});
    }

    [[gnu::noinline]] void add_stack(const analysis::Lane& source) {
        const trace::TrackInfo& track = trace_.tracks[source.track];
        const trace::ProcessInfo& process = trace_.processes[track.process];
        TimelineLane lane{.process = &process,
                          .is_thread = source.stack == 0 && track.type == trace::Track::Type::kThread,
                          .is_queue = track.type == trace::Track::Type::kQueue,
                          .pid = unique_id(process.pid, process),
                          .name = source.stack == 0 ? track.name : fmt::format("fiber {}", source.stack)};
        if (lane.is_thread) lane.tid = unique_id(track.tid, process);
        if (lane.is_thread) lane_of_thread_[track.id] = lanes_.size();
        if (track.type == trace::Track::Type::kOffCpu) {
            lane.name = fmt::format("thread {} off the CPU", track.tid);
            if (const auto own = lane_of_thread_.find(track.thread.value_or(track.id));
                own != lane_of_thread_.end())
                lane.beside = own->second;
        }
        if (!announced_[process.id]) sink_.add_process(process, lane.pid);
        announced_[process.id] = true;
        stacks_.push_back({add_lane(std::move(lane))});
    }

    // The first side lane on which the call nests, which is a new one if need be.
    [[gnu::noinline]] LaneState& side_lane_for(const Call& call, Nanos end) {
        Stack& stack = stacks_[call.lane];
        for (LaneState* state : stack.beside) {
            while (!state->open.empty() && state->open.back().end <= call.from)
                close_to(*state, state->open.size() - 1, call.from);
            if (state->open.empty() || state->open.back().end >= end) return *state;
        }
        const TimelineLane& own = stack.own->lane;
        return *stack.beside.emplace_back(add_lane(
            {.process = own.process,
             .is_thread = false,
             .beside = own.id,
             .pid = own.pid,
             .name = own.is_thread ? fmt::format("phases of thread {}", own.tid) : "phases of " + own.name}));
    }

    Slice* innermost_phase(const Call& call) {
        const auto callers = stream_.callers();
        const auto phase = std::find_if(callers.rbegin(), callers.rend(), [&](const auto& caller) {
            return trace_.names[caller.name].is_phase();
        });
        if (phase == callers.rend()) return nullptr;
        const Stack& stack = stacks_[call.lane];
        for (LaneState* state :
             trace_.names[phase->name].crosses ? std::span(stack.beside) : std::span(&stack.own, 1)) {
            for (auto slice = state->open.rbegin(); slice != state->open.rend(); ++slice)
                if (slice->name == phase->name && slice->start == phase->start) return &*slice;
        }
        return nullptr;
    }

    [[gnu::noinline]] bool annotate(const Call& call) {
        Slice* phase = innermost_phase(call);
        std::vector<trace::Argument> given = trace::read_arguments(call.arguments);
        if (phase == nullptr || given.empty() || phase->annotations.size() == kMostAnnotations) return false;
        given[0].key = trace_.names[call.name].text;
        std::erase_if(phase->annotations, [&](const auto& earlier) { return earlier.key == given[0].key; });
        phase->annotations.push_back(std::move(given[0]));
        return true;
    }

    // The bounds only matter where a block was lost, and keep the nesting right there too.
    void close_to(LaneState& state, size_t depth, Nanos latest) {
        for (; state.open.size() > depth; state.open.pop_back()) {
            state.now = std::max(state.now, std::min(state.open.back().end, latest));
            sink_.end(state.lane, state.now, state.open.back());
        }
    }

    int64_t unique_id(int64_t id, const trace::ProcessInfo& process) {
        const trace::ProcessId own = first_programs_[process.id];
        for (int64_t step = kIdsPerHost; owner_of_id_.try_emplace(id, own).first->second != own; step = 1)
            id += step;
        return id;
    }

    const trace::Trace& trace_;
    const analysis::CallStream& stream_;
    TimelineSink& sink_;
    const Nanos range_end_;
    std::vector<bool> announced_;
    std::deque<LaneState> lanes_;
    std::vector<Stack> stacks_;  // by the stream's lanes
    std::map<trace::TrackId, uint32_t> lane_of_thread_;
    const std::vector<trace::ProcessId> first_programs_ = first_programs_of(trace_);
    std::map<int64_t, trace::ProcessId> owner_of_id_;
};

}  // namespace

Exported write_timeline(const analysis::Selection& selection, const ExportOptions& options,
                        TimelineSink& sink, uint32_t usual_levels) {
    const uint32_t levels = options.levels.value_or(usual_levels);
    Exported exported;
    uint64_t deeper_calls = 0;
    analysis::CallStream stream(selection, "Exporting");
    Timeline timeline(selection, stream, sink);
    while (const Call* call = stream.next()) {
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

std::string title_of(const TimelineLane& lane) {
    return lane.name.empty() ? fmt::format("{} {}", lane.is_thread ? "thread" : "track", lane.tid)
                             : lane.name;
}

std::string_view category_of(const trace::Trace& trace, trace::NameId name) {
    const std::string_view module = trace.module_name(name);
    return module.empty() ? trace::kind_name(trace.names[name].kind) : module;
}

}  // namespace luge::formats
