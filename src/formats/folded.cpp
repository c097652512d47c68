// Folded stacks, as flame graph tools read them: `main;parse;lex 1234`.
#include "formats/call_paths.h"
#include "support/text.h"

namespace luge::formats {
namespace {

std::string frame_text(std::string_view name) {
    std::string text;
    for (char letter : printable(name)) text += letter == ';' ? "\\x3b" : std::string(1, letter);
    return text;
}

}  // namespace

Exported write_folded(const analysis::Selection& selection, const ExportOptions& options, Output& output) {
    Exported exported;
    const analysis::CallTree tree = call_paths(selection, options, exported);
    std::vector<std::string> frames;
    for (const trace::Name& name : selection.trace().names)
        frames.push_back(frame_text(options.heap != nullptr ? name.text : trace::marked_text(name)));

    const std::vector<uint64_t> hidden_ns = tree.hidden_times();
    std::string path;
    std::vector<size_t> path_sizes{0};  // by depth, of the callers' part
    tree.walk([&](analysis::NodeId id, uint32_t depth) {
        const analysis::CallTree::Node& node = tree[id];
        path_sizes.resize(depth + 1);
        path.resize(path_sizes.back());
        path.append(depth > 0 ? ";" : "").append(frames[node.name]);
        path_sizes.push_back(path.size());
        if (const uint64_t value = options.count_calls ? node.sums.calls : node.sums.self_ns; value > 0)
            output.print("{} {}\n", path, value);
        if (!options.count_calls && hidden_ns[id] > 0)
            output.print("{};{} {}\n", path, kHiddenFrame, hidden_ns[id]);
    });
    return exported;
}

}  // namespace luge::formats
