// One run's profile, with the names that all runs of a comparison share.
#pragma once

#include "analysis/profile/profile.h"

namespace luge::analysis {

class RunProfile {
public:
    // `shared_ids` gives each of the trace's names its id here, which is below `names`.
    RunProfile(const Selection& selection, std::span<const NameId> shared_ids, size_t names);

    const CallTree& tree() const { return tree_; }
    const CallSums& of_name(NameId name) const { return by_name_[name]; }

private:
    CallTree tree_;
    std::vector<CallSums> by_name_;
};

}  // namespace luge::analysis
