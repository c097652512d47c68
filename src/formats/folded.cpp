// Folded stacks, as flame graph tools read them: `main;parse;lex 1234`.
#include "analysis/call_tree.h"
#include "formats/exporters.h"
#include "support/text.h"
#include "support/units.h"

namespace luge::formats {
namespace {

// Each line repeats its whole path, so the output grows with the square of the depth.
constexpr uint32_t kUsualLevels = 2000;

std::string frame_text(std::string_view name) {
    std::string text;
    for (char letter : printable(name)) text += letter == ';' ? "\\x3b" : std::string(1, letter);
    return text;
}

}  // namespace

Exported write_folded(const analysis::Selection& selection, const ExportOptions& options, Output& output) {
    const uint32_t levels = options.levels.value_or(kUsualLevels);
    const analysis::BuiltTree built = analysis::build_call_tree(selection, levels);
    std::vector<std::string> frames;
    for (const trace::Name& name : selection.trace().names) frames.push_back(frame_text(name.text));

    Exported exported;
    std::string path;
    std::vector<size_t> path_sizes{0};  // by depth, of the callers' part
    built.tree.walk([&](analysis::NodeId id, uint32_t depth) {
        const analysis::CallTree::Node& node = built.tree[id];
        path_sizes.resize(depth + 1);
        path.resize(path_sizes.back());
        path.append(depth > 0 ? ";" : "").append(frames[node.name]);
        path_sizes.push_back(path.size());
        exported.calls += node.calls;
        if (const uint64_t value = options.count_calls ? node.calls : node.self_ns; value > 0)
            output.print("{} {}\n", path, value);
    });
    if (built.deeper_calls > 0 && !options.levels) {
        exported.remarks.push_back(
            fmt::format("left out {} more than {} levels deep; --depth raises the limit",
                        format_count(built.deeper_calls, "call"), format_count(levels)));
    }
    return exported;
}

}  // namespace luge::formats
