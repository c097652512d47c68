#include "formats/flamegraph/difference.h"

#include <algorithm>
#include <cmath>

#include "formats/flamegraph/drawing.h"
#include "support/units.h"

namespace luge::formats {
namespace {

using analysis::CallTree;
using analysis::NodeId;
using analysis::OldAndNew;

// The colour's strength is the change in self time as a share of the frame's size.
std::string colour_of(OldAndNew self_ns, double frame_ns) {
    const double strength = std::abs(self_ns.change()) / std::max(frame_ns, 1.0);
    return fmt::format("hsl({},{:.0f}%,{:.0f}%)", self_ns.change() > 0 ? 4 : 215, 90 * std::sqrt(strength),
                       90 - 28 * std::sqrt(strength));
}

std::string from_to(double old_ns, double new_ns) {
    return fmt::format("{} → {}", format_duration(old_ns), format_duration(new_ns));
}

}  // namespace

std::vector<std::string> write_differential_flamegraph(const analysis::Comparison& comparison,
                                                       Output& output) {
    const CallTree& tree = comparison.paths;
    auto totals = [&](auto value_of) {
        std::vector<uint64_t> own(tree.size());
        std::ranges::transform(comparison.path_work_ns, own.begin(), [&](OldAndNew self) {
            return static_cast<uint64_t>(std::invoke(value_of, self));
        });
        return with_callees(tree, std::move(own));
    };
    const std::vector<uint64_t> old_ns = totals(&OldAndNew::old_value);
    const std::vector<uint64_t> new_ns = totals(&OldAndNew::new_value);
    // A frame's size is the larger of its old and new time, so that code which has gone still shows.
    FlameGraph graph{
        .title = "Change in work by call path: red is slower, blue is faster",
        .tree = tree,
        .sizes = totals([](OldAndNew self) { return std::max(self.old_value, self.new_value); })};
    graph.look = [&](NodeId id) -> FrameLook {
        const std::string total = from_to(static_cast<double>(old_ns[id]), static_cast<double>(new_ns[id]));
        if (id == CallTree::kRoot) return {"all", total, "#ddd"};
        const OldAndNew self = comparison.path_work_ns[id];
        return {comparison.names[tree[id].name].name.text,
                fmt::format("{}; self {}", total, from_to(self.old_value, self.new_value)),
                colour_of(self, static_cast<double>(graph.sizes[id]))};
    };
    std::vector<std::string> remarks;
    draw(graph, output, remarks);
    return remarks;
}

}  // namespace luge::formats
