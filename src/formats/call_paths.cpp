#include "formats/call_paths.h"

#include "support/units.h"

namespace luge::formats {
namespace {

// Where each path is spelled out, the output grows with the square of the depth.
constexpr uint32_t kUsualLevels = 2000;

}  // namespace

analysis::CallTree call_paths(const analysis::Selection& selection, const ExportOptions& options,
                              Exported& exported) {
    const uint32_t levels = options.levels.value_or(kUsualLevels);
    analysis::BuiltTree built = analysis::build_call_tree(selection, levels, analysis::Samples::kMerged);
    for (analysis::NodeId id = 1; id < built.tree.size(); id++) exported.calls += built.tree[id].calls;
    if (built.deeper_calls > 0 && !options.levels) {
        exported.remarks.push_back(
            fmt::format("left out {} more than {} levels deep; --depth raises the limit",
                        format_count(built.deeper_calls, "call"), format_count(levels)));
    }
    return std::move(built.tree);
}

}  // namespace luge::formats
