// What a thread did within one call, or within a time range, by call path.
//
// Calls are compared path by path, so a path must not depend on which calls of a demoted function happened to
// be timed. A function that is always timed therefore has an *exact* node, right under the exact node of its
// nearest such caller. The other nodes, for demoted functions and sampled frames, only tell where the time
// between the exact ones went.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "analysis/profile/timed_paths.h"
#include "analysis/why/off_cpu_times.h"

namespace luge::analysis {

struct Stretch {
    trace::TrackId track = 0;
    Nanos from = 0;
    Nanos to = 0;
    // Set if the stretch is a timed call, which its name, stack and start identify. The call may be on a
    // fiber, which moves between tracks.
    std::optional<NameId> call;
    trace::StackId stack = 0;
    // For a stretch inside an untimed call: that call's function, and how many timed calls are around it.
    std::optional<NameId> within;
    uint32_t least_depth = 0;
};

struct SingleCall {
    trace::TrackId track = 0;
    Nanos start = 0;
    Nanos from = 0;  // `from` and `to` are cut to the stretch
    Nanos to = 0;
    std::string arguments;  // with its result

    Nanos length() const { return to - from; }
};

struct Times {
    // Work, blocked, preempted and Luge's time add up to the time on the clock.
    Nanos work_ns = 0;  // on the CPU, as far as is known
    Nanos blocked_ns = 0;
    Nanos preempted_ns = 0;
    Nanos luge_ns = 0;
    // Parts of the work.
    Nanos sampled_ns = 0;  // samples show that the thread ran, which it does not if its virtual CPU stalls
    Nanos kernel_ns = 0;
    int64_t samples = 0;  // taken on the CPU

    static Times of(Nanos clock_ns, OffCpuTime off) {
        return {clock_ns - off.sum_ns(), off.blocked_ns, off.preempted_ns};
    }
    Nanos program_ns() const { return work_ns + blocked_ns; }
    Nanos clock_ns() const { return program_ns() + preempted_ns + luge_ns; }
    void add(const Times& more, int64_t factor = 1);
};

// Work of a scheduler's time slice is bound to be preempted, for however long, if others want the CPU.
constexpr Nanos kTimeSliceNs = 3'000'000;

class StretchProfile {
public:
    struct Node {
        NodeId parent = 0;
        NameId name = 0;
        bool is_exact = false;
        uint64_t calls = 0;           // timed ones
        uint64_t weighted_calls = 0;  // each with the counted calls that it was chosen from
        Nanos timed_ns = 0;
        Times own;
        Times direct;             // with the callees that are not exact
        Times total;              // with all callees
        std::vector<NameId> via;  // of an exact node: the callers between its parent and it, if seen
        SingleCall longest;       // the longest call, if the name has an activity
    };
    static constexpr NodeId kRoot = 0;

    // Its root stands for the stretch itself.
    PathTree<Node> tree;
    // The thread's wait for a CPU around the stretch. It is set before finish(), and only for a thread
    // without context switches. What samples cannot place stays here, and may be part of any work that they
    // do not show.
    std::optional<Nanos> unplaced_waiting_ns;
    double waiting_share = 0;  // that wait's share of the time between the samples around the stretch

    StretchProfile() { tree[kRoot].is_exact = true; }

    // While a profile is built, only timed calls have time, as their `own`. Samples say which part of the
    // `host`'s was really that of their own node, and finish() moves it there.
    void add_samples(NodeId host, const SampleGroup& at_leaf);
    // Traces of version 1 have sightings instead of samples. A sighting tells which function the thread was
    // in, but not that the thread ran.
    void add_sighting(NodeId host, NodeId leaf, Nanos time_ns);
    void merge(const StretchProfile& other);
    // For `has_states`, see PoolTraits.
    void finish(const trace::Trace& trace, bool has_states);

    // Leaves out the nodes that took less than this. Their time stays in the sums.
    StretchProfile without_shorter_than(Nanos least_ns) const;
    // The names between the root and a node, outermost first.
    std::vector<NameId> callers_of(NodeId id) const;

private:
    void take_out_time_off_cpu(Times& own, std::span<const SampleGroup> groups);

    // By host, leaf, and what else a group has in common.
    std::map<std::tuple<NodeId, NodeId, trace::ThreadState, trace::CodeOwner>, SampleGroup> sampled_;
};

}  // namespace luge::analysis
