// The samples of the selected threads in the filter's time range, and how their stacks join the timed calls.
#pragma once

#include <deque>
#include <map>
#include <span>
#include <vector>

#include "analysis/profile/path_tree.h"
#include "analysis/selection.h"
#include "trace/sample_note.h"

namespace luge::analysis {

// A flag in the name of a timed node that stands between a timed call and those that a counted function made
// within it. It has that function's name and its children's time, and no calls.
inline constexpr NameId kCountedCaller = 1U << 29;

struct Sample : trace::SampleNote {
    Nanos time = 0;
    NodeId stack = 0;
};

// Phases, adapters' calls and Python's functions are on no sampled stack.
bool has_frames(const trace::Name& name);

class Samples {
public:
    struct Frame {
        NodeId parent = 0;
        NameId name = 0;
    };

    // Has none until load().
    explicit Samples(const trace::Trace& trace);
    explicit Samples(const Selection& selection) : Samples(selection.trace()) { load(selection); }

    // Only the filters on threads, processes and time apply. A long wait's weight is cut to the time range.
    // The samples of performance events stand for no time, so only a profile wants them.
    enum class Events : uint8_t { kLeftOut, kKept };
    void load(const Selection& selection, Events events = Events::kLeftOut);

    // For samples that are known only by their sums. One example stands for all that are alike.
    const PathTree<Frame>& stacks() const { return stacks_; }
    NodeId add_frame(NodeId caller, NameId name) { return stacks_.child(caller, traced_names_[name]); }
    const Sample& add_example(const Sample& sample) { return examples_.emplace_back(sample); }

    // Each thread's samples in order of time. The key is its own track, or its track of samples if it has no
    // other.
    const std::map<trace::TrackId, std::vector<Sample>>& by_thread() const { return by_thread_; }
    // A thread's samples that were taken in [from, to).
    std::span<const Sample> between(trace::TrackId thread, Nanos from, Nanos to) const;

    // The call path of a sample: the timed calls that were open, outermost first, with the frames that only
    // the sample has between and below them. A frame has the name of its function's calls, if there are any.
    struct Step {
        NameId name;
        bool is_timed;
        bool is_sampled = true;  // the sample has a frame of it
    };
    std::vector<Step> path_of(const Sample& sample, std::span<const NameId> open) const;
    // The innermost frame, whose module the sample's address lies in.
    NameId innermost(const Sample& sample) const { return stacks_[sample.stack].name; }
    // The function whose stub the sample found running.
    std::optional<NameId> stub_of(const Sample& sample) const;

private:
    void load(trace::BlockReader& reader, const trace::Block& block, const Filter& filter);
    bool is_traced(NameId name) const { return trace_.names[name].kind != trace::Kind::kSample; }
    size_t find_frame(std::span<const NameId> frames, std::span<const NameId> open) const;

    const trace::Trace& trace_;
    std::vector<NameId> traced_names_;  // maps a frame's name to that of its function's calls, if any
    PathTree<Frame> stacks_;
    std::map<trace::TrackId, std::vector<Sample>> by_thread_;
    std::deque<Sample> examples_;
};

}  // namespace luge::analysis
