// When each thread was off the CPU, and whether it was blocked or preempted.
#pragma once

#include <deque>
#include <map>

#include "recorder/kernel/side_track.h"

namespace luge::recorder {

class OffCpu {
public:
    explicit OffCpu(DrainContext& context) : context_(context) {}

    // A thread's switches must come in order of time.
    void switch_out(const trace::Track& thread, bool is_preempted, trace::Nanos time);
    void switch_in(const trace::Track& thread, trace::Nanos time);
    // Records were lost, so no thread is known to be off the CPU any more.
    void forget_states();

    // For how long the thread was preempted in that time range, as far as its latest few preemptions tell.
    trace::Nanos preempted_within(trace::TrackId thread, trace::Nanos from, trace::Nanos to) const;

    void flush();
    void retire(const trace::Track& thread);
    void finish(const trace::Track& thread, trace::Nanos time);

private:
    struct Thread {
        std::optional<SideTrack> track;
        std::optional<trace::Nanos> off_since;
        bool is_preempted = false;
        trace::Nanos latest = 0;
        std::deque<std::pair<trace::Nanos, trace::Nanos>> preemptions;
    };

    void add_interval(const trace::Track& thread, Thread& state, trace::Nanos end, trace::Ending ending);

    DrainContext& context_;
    std::map<trace::TrackId, Thread> threads_;
    std::array<std::optional<trace::NameId>, 2> names_;  // blocked, and preempted
};

}  // namespace luge::recorder
