// The first step to a profile: reads the trace, and sums the timed calls by path, on the real clock.
// It also finds the path that was open at each sample and in each interval off the CPU.
#pragma once

#include <unordered_map>

#include "analysis/distribution.h"
#include "analysis/profile/samples.h"

namespace luge::analysis {

// What the trace knows of a track's time. Tracks that differ in this have paths of their own.
struct TrackTraits {
    bool is_thread = false;
    bool has_switches = false;
    bool has_states = false;  // samples tell where it was blocked, and where it ran Luge's code
    bool is_lasting = false;  // at least half as long as its process's longest thread: may wait for work

    // As the name of a top; see TimedPaths::tree.
    NameId key() const;
};

struct TimedNode {
    NodeId parent = 0;
    NameId name = 0;
    uint64_t calls = 0;
    uint64_t total_ns = 0;
};

// A flag in a node's name, for the calls that --min-duration hides. They get nodes of their own.
inline constexpr NameId kTooShort = 1U << 31;
// And one for the outermost calls that --where chooses.
inline constexpr NameId kMatched = 1U << 30;
// Calls whose caller the trace does not tell. Any number of untimed calls may lie above these, as above a
// kCountedCaller.
inline constexpr NameId kUnknownCaller = 1U << 28;
inline constexpr NameId kLinkFlags = kCountedCaller | kUnknownCaller;
inline constexpr NameId kNameFlags = kTooShort | kMatched | kLinkFlags;

// Samples that differ only in their times and addresses.
struct SampleGroup {
    NodeId node = 0;  // the timed call that was open
    const Sample* example = nullptr;
    uint64_t count = 0;
    double weight = 0;
    double squared_weight = 0;
    double cost = 0;  // of taking the samples, which is not in the weight

    void add(const SampleGroup& more);
    static SampleGroup of(NodeId node, const Sample& sample);
};

// Whether any of its files has notes of callers.
bool has_callers(const trace::Trace& trace);

// The time on the CPU that a sample stands for, or 0 if there is none.
double mean_period(std::span<const SampleGroup> groups);

struct TimedPaths {
    // The sums that few paths have, kept apart so that the nodes stay small.
    struct Extra {
        uint64_t blocked_ns = 0;
        uint64_t waiting_ns = 0;
        uint64_t counted_calls = 0;  // that the path's chosen calls stand for
        uint64_t chosen_calls = 0;

        void add(const Extra& more) {
            blocked_ns += more.blocked_ns;
            waiting_ns += more.waiting_ns;
            counted_calls += more.counted_calls;
            chosen_calls += more.chosen_calls;
        }
    };
    // The durations of one name's calls that the filter selects.
    struct Durations {
        Distribution all;  // a call that was chosen from many counts that many times
        uint64_t timed_calls = 0;
        bool are_known =
            true;  // or else only sums are left, which do not tell the selected calls from others
    };

    // A child of the root is a *top*, and no call. It holds the paths of all tracks with the same traits, and
    // its key in the tree encodes those traits.
    PathTree<TimedNode> tree;
    std::unordered_map<NodeId, Extra> extras;
    std::vector<std::pair<NodeId, const Sample*>> samples;
    std::vector<SampleGroup> summed_samples;
    std::vector<SampleGroup> summed_events;  // see perf_events.h
    std::vector<Durations> durations;        // by name

    bool is_top(NodeId id) const { return tree[id].parent == tree.kRoot; }
    NameId name(NodeId id) const { return tree[id].name & ~kNameFlags; }
    bool is_counted_caller(NodeId id) const { return (tree[id].name & kCountedCaller) != 0; }
    // The nearest node above it that is a timed call, or a top.
    NodeId timed_parent(NodeId id) const {
        return is_counted_caller(tree[id].parent) ? tree[tree[id].parent].parent : tree[id].parent;
    }
    // With those that its chosen calls stand for.
    uint64_t all_calls(NodeId id) const;
    TrackTraits traits_of_top(NodeId id) const;
    // Returns the groups sorted by node.
    std::vector<SampleGroup> group_samples(bool by_address = false) const;
};

// The samples must outlive what this returns.
class PathReader {
public:
    PathReader(const Selection& selection, const Samples& samples);

    TrackTraits traits_of(trace::TrackId track) const { return traits_[track]; }
    // Reads the selection's blocks, on all cores.
    TimedPaths read() const;
    // Reads these blocks alone, and of each of these threads the samples before that time.
    TimedPaths read(std::span<const trace::Block* const> blocks,
                    const std::map<trace::TrackId, Nanos>& sampled_until) const;

private:
    class Worker;

    void add_samples_outside_calls(const std::map<trace::TrackId, Nanos>& sampled_until,
                                   TimedPaths& paths) const;

    const Selection& selection_;
    const Samples& samples_;
    std::vector<TrackTraits> traits_;                               // by track
    std::vector<std::vector<const trace::Block*>> off_cpu_blocks_;  // by thread, in order of time
    std::optional<trace::CallEnds> ends_;  // for the callers of calls that outlast their block
};

}  // namespace luge::analysis
