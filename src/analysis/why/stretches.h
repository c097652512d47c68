// Sums up what a thread did within one call, or within a window of time, for many such stretches at once.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/call_tree.h"
#include "analysis/why/off_cpu_times.h"

namespace luge::analysis {

struct Stretch {
    trace::TrackId track = 0;
    Nanos from = 0;
    Nanos to = 0;
    // A call is known by these and its start. It may be on a fiber, which moves between tracks.
    std::optional<NameId> call;
    trace::StackId stack = 0;
    // For a window: calls further out than this are left out.
    uint32_t least_depth = 0;
};

struct SingleCall {
    trace::TrackId track = 0;
    Nanos from = 0;  // these two are cut to the stretch
    Nanos to = 0;
    std::string arguments;  // with its result
};

// What the recorder saw of counted calls in a node's own time.
struct Sighted {
    NameId name = 0;
    uint64_t calls = 0;
    Nanos length = 0;
};

// The root of its tree stands for the stretch itself.
struct StretchProfile {
    struct Facts {
        OffCpuTime off_cpu;  // with the callees'
        SingleCall longest;  // of a name that has an activity
        Sighted stuck;
        Sighted calling;
    };

    CallTree tree;
    std::vector<Facts> facts{1};  // by node

    NodeId child(NodeId parent, NameId name);
    void merge(const StretchProfile& other);
    // Leaves out the nodes that took less than this.
    StretchProfile without_shorter_than(uint64_t least_ns) const;
};

// A call that may have ended another thread's wait.
struct Release {
    trace::ProcessId process;
    uint64_t object;
    Nanos time;
    trace::TrackId track;

    auto operator<=>(const Release&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct StretchRequest {
    std::span<const Stretch> stretches;
    // Is called once for each, with its index, and never twice at once.
    std::function<void(size_t index, StretchProfile profile)> take;
    // If it is not null, it gets the releases of all threads within these windows, sorted.
    std::vector<Release>* releases = nullptr;
    Windows release_windows;
};

// The selection must have no filter, and know ends everywhere.
void read_stretches(const Selection& everything, const StretchRequest& request);

}  // namespace luge::analysis
