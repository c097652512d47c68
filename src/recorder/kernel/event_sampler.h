// Writes the kernel's reports of performance events as samples, and checks them against the kernel's counts.
#pragma once

#include <random>

#include "recorder/kernel/event_rings.h"
#include "recorder/kernel/multiplexing.h"
#include "recorder/kernel/sampler.h"
#include "recorder/kernel/thread_finder.h"

namespace luge::recorder {

class EventSampler {
public:
    EventSampler(DrainContext& context, Sampler& sampler, ThreadFinder& threads, EventRings rings,
                 bool has_probes, bool thins_long_runs);

    void read(std::vector<PerfRecord>& records);
    // In order of time, and only from before the collector's horizon.
    void take(const PerfRecord& record, trace::Nanos time);
    void end_round();
    // Reports what is missing or scaled.
    void finish();

    EventRings& rings() { return rings_; }

private:
    struct Event {
        trace::NameId name = 0;
        Multiplexing multiplexing;
        uint64_t reported = 0;  // how many all its records stand for, before any scaling
        uint64_t samples = 0;   // that were offered for writing
    };
    // Occurrences at one instruction with no probe between them, which one sample stands for exactly.
    struct Run {
        StackSample sample;
        Sampler::Unwound unwound;
        trace::Nanos start = 0;
        trace::ProcessId process = 0;
        int tid = 0;
    };
    using RunKey = std::tuple<int, trace::NameId, uint64_t>;  // the thread, the event and the address

    void update_scales();
    // Returns how many samples this one stands for, or 0 if it is to be dropped.
    uint64_t thin(Event& event, const trace::EventCount& events);
    void write_run(Run& run);

    DrainContext& context_;
    Sampler& sampler_;
    ThreadFinder& threads_;
    EventRings rings_;
    const bool has_probes_;
    const bool thins_long_runs_;
    std::vector<Event> events_;
    std::map<RunKey, Run> runs_;
    trace::Nanos updated_ = 0;
    uint64_t stacks_since_update_ = 0;
    uint64_t stack_stride_ = 1;
    std::minstd_rand random_{std::random_device()()};
};

}  // namespace luge::recorder
