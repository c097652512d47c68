#include "analysis/unrecorded.h"

#include <algorithm>
#include <atomic>
#include <map>

#include "analysis/call_stream.h"
#include "trace/arguments.h"

namespace luge::analysis {
namespace {

using trace::Meaning;
using Stretch = Stretches::Stretch;

constexpr Nanos kEver = trace::kMaxTime;

// One of the switches that can each turn the recording off.
class Switch {
public:
    void turn_off(Nanos time) {
        if (off_.empty() || off_.back().to != kEver) off_.push_back({time, kEver});
    }
    void turn_on(Nanos time) {
        if (!off_.empty() && off_.back().to == kEver) off_.back().to = time;
    }
    // The mark of the pause may have been left out with the start of the trace.
    void resume(Nanos time) {
        if (off_.empty()) turn_off(0);
        turn_on(time);
    }
    void append_to(std::vector<Stretch>& all) const { all.insert(all.end(), off_.begin(), off_.end()); }

private:
    std::vector<Stretch> off_;
};

struct Switches {
    std::map<trace::ProcessId, Switch> pauses;
    std::map<trace::ProcessId, Switch> kinds;
    std::map<trace::TrackId, Switch> threads;
};

bool is_switch(Meaning meaning) { return meaning >= Meaning::kPause && meaning <= Meaning::kKindsChange; }

bool keeps_kind(const Call& change, trace::Kind kind) {
    const std::vector<trace::Argument> arguments = trace::read_arguments(change.arguments);
    const trace::Argument* argument = trace::find_argument(arguments, "kinds");
    const uint64_t* kinds = argument != nullptr ? std::get_if<uint64_t>(&argument->value) : nullptr;
    return kinds == nullptr || (*kinds >> static_cast<unsigned>(kind) & 1) != 0;
}

Switches read_switches(const trace::Trace& trace, trace::Kind kind) {
    Filter marks;
    for (const trace::Name& name : trace.names)
        if (is_switch(name.meaning)) marks.only_ids.push_back(name.id);
    if (marks.only_ids.empty()) return {};
    const Selection selection(trace, std::move(marks), Selection::Ends::kEverywhere);
    Switches switches;
    CallStream stream(selection);
    while (const Call* mark = stream.next()) {
        const trace::ProcessId process = trace.tracks[mark->track].process;
        const Meaning meaning = trace.names[mark->name].meaning;
        if (meaning == Meaning::kPause) switches.pauses[process].turn_off(mark->start);
        if (meaning == Meaning::kResume) switches.pauses[process].resume(mark->start);
        if (meaning == Meaning::kThreadPause) switches.threads[mark->track].turn_off(mark->start);
        if (meaning == Meaning::kThreadResume) switches.threads[mark->track].resume(mark->start);
        if (meaning == Meaning::kKindsChange)
            (switches.kinds[process].*
             (keeps_kind(*mark, kind) ? &Switch::turn_on : &Switch::turn_off))(mark->start);
    }
    return switches;
}

}  // namespace

Stretches::Stretches(std::vector<Stretch> stretches) {
    std::ranges::sort(stretches, {}, &Stretch::from);
    for (const Stretch& stretch : stretches) {
        if (!stretches_.empty() && stretch.from <= stretches_.back().to)
            stretches_.back().to = std::max(stretches_.back().to, stretch.to);
        else
            stretches_.push_back(stretch);
    }
}

Nanos Stretches::within(Nanos from, Nanos to) const {
    Nanos time = 0;
    for (auto stretch = std::ranges::upper_bound(stretches_, from, {}, &Stretch::to);
         from < to && stretch != stretches_.end() && stretch->from < to; ++stretch)
        time += std::min(stretch->to, to) - std::max(stretch->from, from);
    return time;
}

std::vector<Stretches> unrecorded_by_track(const trace::Trace& trace, trace::Kind kind) {
    Switches switches = read_switches(trace, kind);
    std::vector<Stretches> by_track;
    by_track.reserve(trace.tracks.size());
    for (const trace::TrackInfo& track : trace.tracks) {
        std::vector<Stretch> off;
        switches.pauses[track.process].append_to(off);
        switches.kinds[track.process].append_to(off);
        switches.threads[track.id].append_to(off);
        if (track.whole_from) off.push_back({0, *track.whole_from});
        by_track.emplace_back(std::move(off));
    }
    return by_track;
}

std::vector<Stretches> unrecorded_by_process(const trace::Trace& trace, trace::Kind kind) {
    const std::vector<Stretches> by_track = unrecorded_by_track(trace, kind);
    if (std::ranges::all_of(by_track, [](const Stretches& track) { return track.all().empty(); }))
        return std::vector<Stretches>(trace.processes.size());
    std::vector<std::atomic<bool>> has_kind(trace.tracks.size());
    Selection(trace, {}).for_each_block(
        [&](const trace::BlockReader& reader, std::span<trace::Span> spans, unsigned) {
            if (std::ranges::any_of(
                    spans, [&](const trace::Span& span) { return trace.names[span.name].kind == kind; }))
                has_kind[reader.block().header.track] = true;
        });
    std::vector<std::vector<Stretch>> off(trace.processes.size());
    for (const trace::TrackInfo& track : trace.tracks)
        if (has_kind[track.id])
            std::ranges::copy(by_track[track.id].all(), std::back_inserter(off[track.process]));
    return {off.begin(), off.end()};
}

}  // namespace luge::analysis
