#include "analysis/run_profile.h"

namespace luge::analysis {

RunProfile::RunProfile(const Selection& selection, std::span<const NameId> shared_ids, size_t names)
    : by_name_(names) {
    const Profile own = build_profile(selection);
    std::vector<NodeId> ours(own.tree.size(), CallTree::kRoot);
    for (NodeId id = 1; id < own.tree.size(); id++) {
        const CallNode& node = own.tree[id];
        ours[id] = tree_.child(ours[node.parent], shared_ids[node.name]);
        tree_[ours[id]].sums.add(node.sums);
        by_name_[shared_ids[node.name]].add_own(node.sums);
    }
    for (NameId name = 0; name < shared_ids.size(); name++)
        by_name_[shared_ids[name]].calls += own.calls_without_path[name];
}

}  // namespace luge::analysis
