// Saves a flight recorder's window for each of the slowest calls that have set off a trigger.
//
// The recorder only notes how long the file is once the call is in it, and holds on to that file. A thread
// makes the copies, the slowest call first. A call that is pushed off the list before its turn is never
// copied, so however many slow calls there are, no more copies are pending than may be kept.
#pragma once

#include <condition_variable>
#include <thread>

#include "recorder/drain/summary.h"
#include "recorder/flight/snapshot_saver.h"
#include "recorder/flight/triggers.h"

namespace luge::recorder {

class SlowCallSnapshots {
public:
    SlowCallSnapshots(const Triggers& triggers, size_t most) : triggers_(triggers), most_(most) {}

    void consider(std::vector<CallMeter::Call> calls);
    // waits() tells whether a call is waiting for capture(), and is_due() whether all threads have been read
    // up to its end.
    bool waits() const { return waiting_since_.has_value(); }
    bool is_due(trace::Nanos horizon) const { return waiting_since_ && horizon >= *waiting_since_; }
    // The waiting calls are in these bytes. Their snapshots go into folders beside the file.
    void capture(const trace::FilePrefix& written, const std::filesystem::path& file);
    void forget_waiting();
    // Ends the thread once it has nothing left to copy. It starts again when it is next needed.
    void end_thread() { worker_ = {}; }
    // Waits for the copies, and adds what became of them.
    void finish(FlightSummary& summary);

private:
    enum class State : uint8_t { kWaiting, kCaptured, kBeingSaved, kSaved, kFailed };

    struct Snapshot {
        trace::SlowCall call;
        State state = State::kWaiting;
        std::string folder;
        trace::FilePrefix source;
    };

    void work(const std::stop_token& stop);
    void save(const std::shared_ptr<Snapshot>& snapshot, std::unique_lock<std::mutex>& lock);

    const Triggers& triggers_;
    const size_t most_;
    uint64_t slow_calls_ = 0;
    uint64_t last_number_ = 0;
    std::optional<trace::Nanos> waiting_since_;
    SnapshotSaver saver_;  // the worker's

    std::mutex mutex_;  // guards the snapshots and the members below
    std::condition_variable_any changed_;
    std::filesystem::path file_;
    std::vector<std::shared_ptr<Snapshot>> kept_;  // slowest first
    std::vector<std::string> displaced_;           // folders to remove
    std::optional<std::string> failure_;
    std::jthread worker_;
};

}  // namespace luge::recorder
