// The file has the block of each node.
#include "analysis/timeline/index_file.h"

#include "trace/index_file.h"
#include "trace/varint.h"

namespace luge::analysis::timeline {
namespace {

// Raise this with any change to the trees or their encoding.
constexpr std::string_view kEdition = "1";
// A trace of fewer leaves is indexed before the page has loaded.
constexpr size_t kLeastLeaves = 64;

trace::IndexFile file_of(const Index& index) { return {index.trace(), "view", kEdition}; }

}  // namespace

bool load_index(Index& index) {
    if (index.is_filtered()) return false;
    std::optional<std::vector<std::string>> blocks = file_of(index).load();
    if (!blocks) return false;
    try {
        index.adopt(std::move(*blocks));
        return true;
    } catch (const trace::DamagedBlock&) {
        return false;
    }
}

void save_index(const Index& index) {
    if (index.is_filtered() || index.leaves().size() < kLeastLeaves) return;
    std::vector<std::string_view> blocks;
    for (const Node& node : index.nodes()) blocks.emplace_back(node.block);
    file_of(index).save(blocks);
}

}  // namespace luge::analysis::timeline
