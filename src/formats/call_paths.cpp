#include "formats/call_paths.h"

#include "analysis/heap/heap_view.h"
#include "analysis/profile/profile.h"
#include "support/units.h"

namespace luge::formats {
namespace {

// Where each path is spelled out, the output grows with the square of the depth.
constexpr uint32_t kUsualLevels = 2000;

}  // namespace

analysis::CallTree call_paths(const analysis::Selection& selection, const ExportOptions& options,
                              Exported& exported) {
    const uint32_t levels = options.levels.value_or(kUsualLevels);
    analysis::CallTree tree =
        options.heap != nullptr ? as_call_tree(*options.heap) : analysis::build_profile(selection).tree;
    uint64_t deeper_calls = 0;
    tree.walk([&](analysis::NodeId id, uint32_t depth) {
        analysis::CallSums& sums = tree[id].sums;
        (depth < levels ? exported.calls : deeper_calls) += sums.calls;
        if (depth + 1 != levels) return;
        sums.self_ns = sums.total_ns;
        if (!sums.events) return;
        for (const analysis::EventSum& sum : sums.events->all())
            sums.events.edit().edit(sum.event).self = sum.total;
    });
    if (deeper_calls > 0 && !options.levels) {
        exported.remarks.push_back(
            fmt::format("left out {} more than {} levels deep; --depth raises the limit",
                        format_count(deeper_calls, "call"), format_count(levels)));
    }
    return analysis::cut_to_depth(std::move(tree), levels);
}

}  // namespace luge::formats
