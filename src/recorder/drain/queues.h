// Kernels and copies, each a call on a track of its device's queue, with a flow from the call that launched
// it. An operation is reported when it is over, so one that overlaps those before it, or comes late, goes on
// a further track of the same name.
#pragma once

#include <map>
#include <memory>

#include "channel/device.h"
#include "recorder/drain/lanes.h"

namespace luge::recorder {

class Queues {
public:
    explicit Queues(DrainContext& context)
        : context_(context), lanes_(context, trace::Track::Type::kQueue, Journal::Topic::kQueue) {}

    // The messages of channel/device.h must come in order of time. The result is false if one makes no sense.
    bool note_launch(ThreadTrack& thread, std::string_view message, trace::Nanos time);
    bool add_operation(const ThreadTrack& thread, std::string_view message, trace::Nanos time);
    // Retires the lanes of the processes that have ended, or of all, and reports their launches that never
    // got an operation.
    void retire_ended(trace::Nanos time, bool all = false);

    // For the journal; see Lanes.
    bool must_be_saved() const { return lanes_.must_be_saved() || !retired_.empty(); }
    void save(Journal& journal);
    void restore(const Journal::Entries& journal, const ProcessFinder& find_process);

    uint64_t count() const { return count_; }

private:
    struct Launched {
        trace::Nanos time;
        int tid;
    };
    struct OfProcess {
        std::shared_ptr<TracedProcess> process;
        std::map<std::string, std::vector<Lane*>, std::less<>> queues;
        std::map<uint64_t, Launched> awaited;  // by correlation
        // The latest few launches that have had an operation, since a graph has many operations to a launch.
        std::map<uint64_t, Launched> arrived;
        uint64_t given_up = 0;
        bool has_changed = false;
        // The offset from the program's clock to the trace's, and when it was measured.
        std::optional<std::pair<uint64_t, trace::Nanos>> offset;

        uint64_t learn_offset(uint64_t sent, trace::Nanos time);
        // The launch with that correlation, if it is known, and whether this is its first operation.
        std::pair<std::optional<Launched>, bool> take_launch(uint64_t correlation);
    };

    OfProcess& to_change(const std::shared_ptr<TracedProcess>& process);
    Lane* lane_for(OfProcess& own, std::string_view queue, uint64_t start);
    trace::NameId flow_name();

    DrainContext& context_;
    Lanes lanes_;
    std::map<trace::ProcessId, OfProcess> processes_;
    std::vector<uint32_t> retired_;  // the keys of processes
    std::optional<trace::NameId> flow_name_;
    uint64_t count_ = 0;
};

}  // namespace luge::recorder
