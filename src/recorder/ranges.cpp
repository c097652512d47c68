#include "recorder/ranges.h"

#include "trace/arguments.h"

namespace luge::recorder {
namespace {

// Twice what the runtime allows, since a process that forks or execs may leave some behind.
constexpr size_t kMostLanes = 128 << 10;

}  // namespace

template <typename Write>
void Ranges::change(Lane& lane, Write write) {
    const uint64_t blocks = lane.writer.blocks();
    write(lane.writer);
    must_be_saved_ |= lane.writer.blocks() != blocks;
    if (!std::exchange(lane.has_changed, true)) changed_.push_back(&lane);
}

Ranges::Lane& Ranges::add_lane(Lanes& lanes, trace::TrackId id) {
    const trace::Track track{.id = id,
                             .process = lanes.process->description.id,
                             .type = trace::Track::Type::kRanges,
                             .name = "ranges"};
    context_.writer.write(track);
    trace::TrackWriter writer(context_.writer, id, context_.clock.step_ns,
                              std::min(context_.block_events, trace::TrackWriter::kBlockEvents));
    return lanes.all.try_emplace(id, Lane{track, std::move(writer), lanes.process->key}).first->second;
}

void Ranges::start(const ThreadDrain& thread, uint64_t range, trace::NameId name, trace::Nanos time) {
    Lanes& lanes = processes_[thread.track().process];
    lanes.process = thread.process();
    if (lanes.by_range.contains(range) || lanes.by_range.size() == kMostLanes) return;
    Lane& lane = lanes.free.empty() ? add_lane(lanes, context_.next_track++)
                                    : lanes.all.at(lanes.free.extract(lanes.free.begin()).value());
    lane.range = range;
    lanes.by_range[range] = lane.track.id;
    std::string arguments;
    trace::append_argument(arguments, {std::string(trace::kThreadKey), int64_t{thread.track().tid}});
    change(lane, [&](trace::TrackWriter& writer) { writer.enter_with(name, arguments, time); });
    count_++;
}

void Ranges::stop(const ThreadDrain& thread, uint64_t range, trace::Nanos time) {
    auto lanes = processes_.find(thread.track().process);
    if (lanes == processes_.end()) return;
    const auto open = lanes->second.by_range.extract(range);
    if (!open) return;
    Lane& lane = lanes->second.all.at(open.mapped());
    lane.range = 0;
    lanes->second.free.insert(lane.track.id);
    change(lane, [&](trace::TrackWriter& writer) { writer.exit(time); });
}

void Ranges::retire_ended(trace::Nanos time, bool all) {
    for (auto next = processes_.begin(); next != processes_.end();) {
        const auto entry = next++;
        Lanes& lanes = entry->second;
        const TracedProcess& process = *lanes.process;
        if (!all && (!process.has_status || process.live_threads > 0)) continue;
        const trace::Nanos end = process.has_status ? process.description.end.time.value_or(time) : time;
        std::erase_if(changed_, [&](const Lane* lane) { return lane->track.process == entry->first; });
        for (auto& [id, lane] : lanes.all) {
            lane.writer.exit(end, trace::Ending::kUnfinished);
            lane.writer.flush();
            lane.track.ended = lane.writer.time();
            if (!all) context_.writer.write(lane.track);
            retired_.push_back(id);
        }
        must_be_saved_ = true;
        processes_.erase(entry);
    }
}

void Ranges::save(Journal& journal) {
    for (Lane* lane : std::exchange(changed_, {})) {
        lane->has_changed = false;
        lane->writer.flush();
        journal.set(
            Journal::Topic::kRange, lane->track.id,
            Packer().add(lane->process_key, lane->range, lane->writer.frames(), lane->writer.time()).take());
    }
    for (trace::TrackId id : std::exchange(retired_, {})) journal.erase(Journal::Topic::kRange, id);
    must_be_saved_ = false;
}

void Ranges::restore(const Journal::Entries& journal, const ProcessFinder& find_process) {
    for (const auto& [key, entry] : journal) {
        if (key.first != Journal::Topic::kRange) continue;
        uint32_t process_key = 0;
        uint64_t range = 0;
        std::vector<trace::Frame> frames;
        trace::Nanos time = 0;
        Unpacker(entry).get(process_key, range, frames, time);
        std::shared_ptr<TracedProcess> process = find_process(process_key);
        if (!process) continue;
        Lanes& lanes = processes_[process->description.id];
        lanes.process = std::move(process);
        Lane& lane = add_lane(lanes, key.second);
        lane.writer.carry_on(0, frames, time);
        lane.range = range;
        if (frames.empty())
            lanes.free.insert(key.second);
        else
            lanes.by_range[range] = key.second;
    }
}

}  // namespace luge::recorder
