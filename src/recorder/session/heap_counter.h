// Writes each process's live bytes as a counter, and the totals of the whole run at its end.
//
// That takes the events of all threads in order, and a table of the live blocks. So a thread of its own
// replays the blocks that have been written, from one flush to the next, and no ring waits for it.
#pragma once

#include <future>
#include <map>

#include "recorder/drain/summary.h"
#include "recorder/kernel/side_track.h"

namespace luge::recorder {

class HeapCounter {
public:
    HeapCounter(DrainContext& context, uint32_t interval, const std::optional<trace::Window>& window);
    ~HeapCounter();

    // After a flush, which has written all heap events from before `settled`.
    void follow(trace::Nanos settled);
    // Waits for the replay, and writes its values.
    void catch_up();
    // Once all heap events have been written.
    void finish(trace::Nanos end);
    HeapSummary summary() const;

private:
    struct Value {
        trace::ProcessId process;
        trace::Nanos time;
        uint64_t bytes;
        std::shared_ptr<const trace::Process> ended;  // with the last value of a process
    };
    struct Replaying;

    DrainContext& context_;
    bool has_timeline_;
    std::unique_ptr<Replaying> replaying_;
    std::future<std::vector<Value>> values_;
    std::map<trace::ProcessId, SideTrack> tracks_;
};

}  // namespace luge::recorder
