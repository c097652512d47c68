// Chooses the functions and phases whose speed-ups are worth predicting.
#pragma once

#include "analysis/causal/goal.h"
#include "analysis/profile/profile.h"

namespace luge::analysis::causal {

// Each has a bit of a word, which it shares with the locks.
inline constexpr size_t kMostCandidates = 48;

// The heaviest first. Without Filter::only, it leaves out a function that merely calls others which nobody
// else calls: whoever wants that faster has to look at those.
std::vector<NameId> choose_candidates(const Profile& profile, const Selection& names, const Goal& goal,
                                      const Dependencies& found);

}  // namespace luge::analysis::causal
