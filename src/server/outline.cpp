// What a trace holds: its processes and lanes, and what it lacks.
#include <algorithm>
#include <bit>

#include "analysis/timeline/viewport.h"
#include "server/answers.h"
#include "support/units.h"
#include "trace/wording.h"

namespace luge::server {
namespace {

using namespace analysis::timeline;
using TrackType = trace::Track::Type;

constexpr unsigned kActivityBits = 11;  // the strip has up to 2^11 columns

Json process_json(const trace::Trace& trace, const trace::ProcessInfo& process) {
    using How = trace::ProcessEnd::How;
    const trace::ProcessEnd& end = process.end;
    return Json::object(
        {{"id", process.id},
         {"pid", process.pid},
         {"rank", process.rank},
         {"host", trace.files[process.file].recording.host},
         {"program", printable(process.program())},
         {"command", printable(shell_words(process.command))},
         {"start_ns", process.start},
         {"end_ns", end.time},
         {"ending", trace::describe_end(end)},
         {"failed", end.how == How::kSignal || end.how == How::kAbort || end.code.value_or(0) != 0}});
}

Json::Members track_members(const trace::Trace& trace, LaneId id) {
    const trace::TrackInfo& track = trace.tracks[id.track];
    const bool is_marks = id.type == LaneId::Type::kMarks;
    const std::optional<TrackId> beside = is_marks ? track.id : track.thread;
    return {{"type", is_marks ? "marks" : trace::type_name(track.type)},
            {"process", track.process},
            {"title", printable(trace.tracks[track.thread.value_or(track.id)].name)},
            {"tid", track.thread_id()},
            {"beside", beside ? Json(lane_text({LaneId::Type::kTrack, *beside})) : Json()},
            {"whole_from_ns", track.whole_from}};
}

Json lane_json(const trace::Trace& trace, LaneId id, const LaneFacts& facts) {
    Json::Members members;
    if (id.type == LaneId::Type::kCounter) {
        members = {{"type", "counter"},
                   {"process", id.process},
                   {"title", printable(trace.names[id.counter].text)},
                   {"least", facts.least},
                   {"greatest", facts.greatest}};
    } else if (id.type == LaneId::Type::kFiber) {
        members = {{"type", "fiber"},
                   {"process", trace.tracks[*facts.tracks.begin()].process},
                   {"title", fmt::format("fiber {}", id.fiber)}};
    } else {
        members = track_members(trace, id);
    }
    members.insert(members.begin(), {{"id", lane_text(id)}, {"rows", facts.rows}});
    return Json::object(members);
}

std::vector<Json> lanes_json(const ViewedTrace& viewed) {
    std::map<LaneId, LaneFacts> lanes = viewed.index.lanes();
    // A thread or queue has a lane before the index has reached it, and even if only the tracks beside it
    // have events.
    for (const trace::TrackInfo& track : viewed.trace.tracks)
        if (track.type == TrackType::kThread || track.type == TrackType::kQueue)
            lanes.try_emplace({LaneId::Type::kTrack, track.id}, LaneFacts{.rows = 1});
    std::vector<Json> list;
    list.reserve(lanes.size());
    for (const auto& [id, facts] : lanes) list.push_back(lane_json(viewed.trace, id, facts));
    return list;
}

std::vector<Json> gaps_json(const trace::Trace& trace) {
    std::vector<Json> gaps;
    auto add = [&](std::string_view what, std::optional<trace::ProcessId> process, Json lane, Nanos from,
                   Nanos to) {
        gaps.push_back(Json::object({{"what", printable(what)},
                                     {"process", process},
                                     {"lane", std::move(lane)},
                                     {"from_ns", from},
                                     {"to_ns", to}}));
    };
    for (const trace::Gap& gap : trace.gaps) add(gap.what, gap.process, {}, gap.time, gap.time);
    for (const trace::Hole& hole : trace.holes())
        add("damaged", trace.tracks[hole.track].process, lane_text({LaneId::Type::kTrack, hole.track}),
            hole.from, hole.to);
    for (const trace::TrackInfo& track : trace.tracks) {
        if (track.whole_from && !track.is_background())
            add("overwritten", track.process, lane_text({LaneId::Type::kTrack, track.id}), 0,
                *track.whole_from);
    }
    return gaps;
}

std::string filter_text(const analysis::Filter& filter) {
    std::vector<std::string> words;
    for (const std::string& glob : filter.under) words.insert(words.end(), {"--under", glob});
    for (const analysis::ValueCondition& test : filter.where)
        words.insert(words.end(), {"--where", test.text});
    return printable(shell_words(words));
}

}  // namespace

Json::Members answer_status(ViewedTrace& viewed, const Request&) {
    std::vector<std::string> defects = viewed.trace.defects();
    const double progress = viewed.index.progress();
    const std::string failure = viewed.index_failure();
    if (!failure.empty()) defects.push_back(failure);
    if (viewed.index.has_full_lane())
        defects.push_back(fmt::format("the timeline shows only the outermost {} levels of a stack",
                                      format_count(kMostRows)));
    return {{"generation", viewed.generation},
            {"indexed", failure.empty() ? progress : 1},
            {"changed", viewed.has_changed()},
            {"defects", defects}};
}

Json::Members answer_trace(ViewedTrace& viewed, const Request& request) {
    const trace::Trace& trace = viewed.trace;
    // The status is taken first, so that the lanes are at least as complete as its progress says.
    Json::Members members = answer_status(viewed, request);
    std::vector<Json> processes;
    processes.reserve(trace.processes.size());
    for (const trace::ProcessInfo& process : trace.processes)
        processes.push_back(process_json(trace, process));
    uint64_t calls = 0;
    for (const trace::TrackInfo& track : trace.tracks) calls += track.is_background() ? 0 : track.calls;
    const Nanos step =
        Nanos{1} << std::bit_width(static_cast<uint64_t>(std::max<Nanos>(trace.end, 0)) >> kActivityBits);
    members.insert(
        members.end(),
        {{"path", printable(trace.path.string())},
         {"filter", filter_text(viewed.filter)},
         {"duration_ns", trace.end},
         {"timed_calls", calls},
         {"has_counted_calls", !trace.count_blocks.empty()},
         {"processes", processes},
         {"lanes", lanes_json(viewed)},
         {"gaps", gaps_json(trace)},
         {"activity", Json::object({{"step_ns", step}, {"calls", calls_over_time(trace, step)}})}});
    return members;
}

}  // namespace luge::server
