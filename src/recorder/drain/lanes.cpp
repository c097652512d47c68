#include "recorder/drain/lanes.h"

namespace luge::recorder {

Lane& Lanes::add(const TracedProcess& process, std::string name) {
    must_be_saved_ = true;
    return add(process, std::move(name), context_.next_track++);
}

Lane& Lanes::add(const TracedProcess& process, std::string name, trace::TrackId id) {
    const trace::Track track{
        .id = id, .process = process.description.id, .type = type_, .name = std::move(name)};
    context_.writer.write(track);
    trace::TrackWriter writer(context_.writer, id, context_.clock.step_ns,
                              std::min(context_.block_events, trace::TrackWriter::kBlockEvents));
    return lanes_.try_emplace(id, Lane{track, std::move(writer), process.key}).first->second;
}

void Lanes::retire(Lane& lane, trace::Nanos end, bool recording_ends) {
    while (!lane.writer.frames().empty()) lane.writer.exit(end, trace::Ending::kUnfinished);
    lane.writer.flush();
    lane.track.ended = lane.writer.time();
    if (!recording_ends) context_.writer.write(lane.track);
    lanes_.erase(changed_.emplace_back(lane.track.id));
    must_be_saved_ = true;
}

void Lanes::save(Journal& journal) {
    for (trace::TrackId id : std::exchange(changed_, {})) {
        if (!lanes_.contains(id)) {
            journal.erase(topic_, id);
            continue;
        }
        Lane& lane = at(id);
        lane.has_changed = false;
        lane.writer.flush();
        journal.set(topic_, id,
                    Packer()
                        .add(lane.process_key, lane.track.name, lane.open_range, lane.busy_until,
                             lane.writer.frames(), lane.writer.time())
                        .take());
    }
    must_be_saved_ = false;
}

void Lanes::restore(const Journal::Entries& journal, const ProcessFinder& find_process,
                    const Restored& restored) {
    for (const auto& [key, entry] : journal) {
        if (key.first != topic_) continue;
        uint32_t process_key = 0;
        std::string name;
        uint64_t open_range = 0;
        uint64_t busy_until = 0;
        std::vector<trace::Frame> frames;
        trace::Nanos time = 0;
        Unpacker(entry).get(process_key, name, open_range, busy_until, frames, time);
        std::shared_ptr<TracedProcess> process = find_process(process_key);
        if (!process) continue;
        Lane& lane = add(*process, std::move(name), key.second);
        lane.writer.carry_on(0, frames, time);
        lane.open_range = open_range;
        lane.busy_until = busy_until;
        restored(std::move(process), lane);
    }
}

std::optional<trace::Nanos> end_of_lanes(const TracedProcess& process, trace::Nanos now,
                                         bool recording_ends) {
    if (!recording_ends && (!process.has_status || process.live_threads > 0)) return std::nullopt;
    return process.has_status ? process.description.end.time.value_or(now) : now;
}

}  // namespace luge::recorder
