#include "recorder/drain/ranges.h"

#include "trace/arguments.h"

namespace luge::recorder {
namespace {

// Twice what the runtime allows, since a process that forks or execs may leave some behind.
constexpr size_t kMostLanes = 128 << 10;

}  // namespace

void Ranges::start(const ThreadTrack& thread, uint64_t range, trace::NameId name, trace::Nanos time) {
    OfProcess& own = processes_[thread.description().process];
    own.process = thread.process();
    if (const auto open = own.by_range.find(range); open != own.by_range.end())
        return lanes_.change(lanes_.at(open->second),
                             [&](trace::TrackWriter& writer) { writer.enter(name, time); });
    if (own.by_range.size() == kMostLanes) return;
    Lane& lane = own.free.empty() ? lanes_.add(*own.process, "ranges")
                                  : lanes_.at(own.free.extract(own.free.begin()).value());
    lane.open_range = range;
    own.by_range[range] = lane.track.id;
    std::string arguments;
    trace::append_argument(arguments, {std::string(trace::kThreadKey), int64_t{thread.description().tid}});
    lanes_.change(lane, [&](trace::TrackWriter& writer) { writer.enter_with(name, arguments, time); });
    count_++;
}

void Ranges::stop(const ThreadTrack& thread, uint64_t range, trace::Nanos time) {
    auto own = processes_.find(thread.description().process);
    if (own == processes_.end()) return;
    const auto open = own->second.by_range.find(range);
    if (open == own->second.by_range.end()) return;
    Lane& lane = lanes_.at(open->second);
    if (lane.writer.frames().size() == 1) {
        own->second.by_range.erase(open);
        lane.open_range = 0;
        own->second.free.insert(lane.track.id);
    }
    if (meter_ != nullptr) {
        const trace::Frame& ended = lane.writer.frames().back();
        meter_->set_track(lane.track.id);
        meter_->add_phase(ended.name, time - ended.start, time);
    }
    lanes_.change(lane, [&](trace::TrackWriter& writer) { writer.exit(time); });
}

void Ranges::retire_ended(trace::Nanos time, bool all) {
    std::erase_if(processes_, [&](const auto& entry) {
        const OfProcess& own = entry.second;
        const std::optional<trace::Nanos> end = end_of_lanes(*own.process, time, all);
        if (!end) return false;
        for (trace::TrackId id : own.free) lanes_.retire(lanes_.at(id), *end, all);
        for (const auto& open : own.by_range) lanes_.retire(lanes_.at(open.second), *end, all);
        return true;
    });
}

void Ranges::restore(const Journal::Entries& journal, const ProcessFinder& find_process) {
    lanes_.restore(journal, find_process, [&](std::shared_ptr<TracedProcess> process, Lane& lane) {
        OfProcess& own = processes_[lane.track.process];
        own.process = std::move(process);
        if (lane.writer.frames().empty())
            own.free.insert(lane.track.id);
        else
            own.by_range[lane.open_range] = lane.track.id;
    });
}

}  // namespace luge::recorder
