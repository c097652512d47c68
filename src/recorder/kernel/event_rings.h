// The kernel's reports of the events that `--events` names.
//
// Every event has samples with stacks, at a rate that the kernel steers. An event that is reported singly
// also has a small record for each occurrence. Those count it exactly, and its samples only show callers.
#pragma once

#include <unordered_map>

#include "recorder/kernel/event_choice.h"
#include "recorder/kernel/perf_rings.h"

namespace luge::recorder {

class EventRings {
public:
    // `period_ns` is the time between samples, or 0 for the usual. Throws an Error that names the cause and
    // the remedy.
    EventRings(int pid, std::vector<PerfEvent> events, PerfOptions options, int64_t period_ns);

    const std::vector<PerfEvent>& events() const { return events_; }

    // Appends the records that have arrived.
    void read(std::vector<PerfRecord>& records);
    static bool is_event(const PerfRecord& record);
    // In both, the event is an index into events(). The count is 0 if the record makes no sense.
    trace::EventCount count_of(const PerfRecord& record) const;
    StackSample decode(const PerfRecord& record) const;

    struct Reading {
        uint64_t count = 0;
        uint64_t running_ns = 0;  // for which it was counted
    };
    Reading reading_of(size_t event) const;
    // For how long the threads have run. It is known only if an event needs a counter.
    uint64_t enabled_ns() const;

    // As PerfRings::map_after_fork(), in two steps. Nothing may be mapped before the first, since it could
    // get the addresses that these rings had in the parent.
    void unmap_after_fork();
    bool map_again();

private:
    // Returns the descriptors that it has opened.
    std::vector<int> add(PerfRings::Rings& rings, size_t bytes, const perf_event_attr& attributes,
                         size_t event);

    std::vector<PerfEvent> events_;
    std::vector<int> threads_;
    PerfRings::Rings samples_;
    PerfRings::Rings occurrences_;
    std::unordered_map<uint64_t, size_t> by_id_;  // the kernel's ids, which children inherit
    std::vector<std::vector<int>> counters_;      // by event, the descriptors whose counts add up to its own
    std::vector<File> clocks_;
    std::pair<size_t, size_t> unmapped_bytes_;
};

}  // namespace luge::recorder
