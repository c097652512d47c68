// Gives timed paths and samples their nodes in the profile's tree.
//
// Most calls tell their caller. Above a counted caller, and above a call that does not tell, lies a *way*: a
// run of calls that were counted or not traced at all. Samples show those, or else HiddenCallers guesses
// them. A timed path with several ways has several *places* in the tree, and so has all that it calls.
#pragma once

#include "analysis/call_tree.h"
#include "analysis/profile/sampled_ways.h"
#include "analysis/profile/time_division.h"

namespace luge::analysis {

struct Place {
    NodeId node = CallTree::kRoot;
    float share = 1;
    float variance = 0;  // of the share
};

// The places of all timed nodes, each list with its greatest share first. A path that has neither calls nor
// time is at the root.
class Places {
public:
    std::span<const Place> of(NodeId timed) const {
        return {all_.data() + firsts_[timed], all_.data() + firsts_[timed + 1]};
    }
    // For the next node.
    void add(std::span<const Place> places) {
        all_.insert(all_.end(), places.begin(), places.end());
        firsts_.push_back(all_.size());
    }

private:
    std::vector<Place> all_{1};
    std::vector<uint32_t> firsts_{0, 1};
};

// Divides the calls among the places in proportion to their shares, and loses none to rounding. `sum` is the
// field that gets them besides CallSums::calls, if any.
void spread_calls(uint64_t calls, std::span<const Place> places, CallTree& tree,
                  uint64_t CallSums::*sum = nullptr);

class Placement {
public:
    // With `hides_untimed`, the frames that only samples have are marked kTooShort.
    Placement(const TimedPaths& paths, const Samples& samples, std::span<const SampleGroup> groups,
              HiddenCallers hidden, bool hides_untimed, CallTree& tree);

    const Places& places() const { return places_; }
    std::span<const Place> places_of(NodeId timed) const { return places_.of(timed); }
    NodeId of_path(NodeId timed) const { return places_of(timed).front().node; }

    Spot of_sample(const SampleGroup& group);
    // The node for calls that were not timed.
    NodeId untimed(NodeId caller, NameId name) { return tree_.child(caller, name | untimed_mark_); }

private:
    class Finder;

    const TimedPaths& paths_;
    const Samples& samples_;
    const NameId untimed_mark_;
    CallTree& tree_;
    Places places_;
};

}  // namespace luge::analysis
