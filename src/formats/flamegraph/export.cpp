// A flame graph as one SVG file, with the outermost calls on top. Without its script it is still a picture.
#include <algorithm>

#include "formats/call_paths.h"
#include "formats/flamegraph/page.h"
#include "support/text.h"
#include "support/units.h"

namespace luge::formats {
namespace {

using analysis::CallTree;
using analysis::NodeId;

constexpr size_t kMostFrames = 20'000;  // a browser gets slow beyond this
constexpr uint32_t kHeadHeight = 60;
constexpr uint32_t kRowHeight = 18;

std::string xml_text(std::string_view bytes) {
    std::string text;
    for (char letter : printable(bytes)) {
        text += letter == '&'   ? "&amp;"
                : letter == '<' ? "&lt;"
                : letter == '>' ? "&gt;"
                                : std::string(1, letter);
        // XML forbids U+FFFE and U+FFFF.
        if (text.ends_with("\xef\xbf\xbe") || text.ends_with("\xef\xbf\xbf"))
            text.replace(text.size() - 3, 3,
                         fmt::format("\\xef\\xbf\\x{:02x}", static_cast<uint8_t>(letter)));
    }
    return text;
}

// Warm for functions and cool for the rest. A name keeps its colour from one graph to the next.
std::string colour_of(const trace::Name& name) {
    const size_t hash = std::hash<std::string>()(name.text);
    const size_t first_hue = name.kind == trace::Kind::kFunction ? 8
                             : name.kind == trace::Kind::kPhase  ? 185
                                                                 : 90;
    return fmt::format("hsl({},80%,{}%)", first_hue + hash % 40, 66 + hash / 40 % 12);
}

struct Frame {
    NodeId node;
    uint32_t row;
    uint64_t start;
};

class FlameGraph {
public:
    FlameGraph(const trace::Trace& trace, const CallTree& tree, bool counts_calls)
        : trace_(trace), tree_(tree), counts_calls_(counts_calls), sizes_(tree.size()) {
        for (NodeId id = tree.size() - 1; id != CallTree::kRoot; id--) {
            sizes_[id] += counts_calls ? tree[id].calls : tree[id].self_ns;
            sizes_[tree[id].parent] += sizes_[id];
        }
        lay_out();
    }

    size_t left_out() const { return left_out_; }

    void write(Output& output) const {
        const uint32_t rows = std::ranges::max(frames_, {}, &Frame::row).row + 1;
        const std::string title = xml_text(fmt::format(
            "{}: {} by call path", trace_.processes.empty() ? "trace" : trace_.processes[0].program(),
            counts_calls_ ? "calls" : "time"));
        output.print(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="100%" height="{0}" style="background: #fff">
<title>{1}</title>
{2}<text id="heading" x="1%" y="24">{1}</text>
<text id="details" x="1%" y="50">Click a frame to zoom. / searches, and Escape starts over.</text>
<text id="matched" x="73%" y="24"/>
<foreignObject x="74%" y="7" width="25%" height="28"><input xmlns="http://www.w3.org/1999/xhtml" id="search"
 type="search" placeholder="Search: text or regular expression" aria-label="Search"/></foreignObject>
<svg id="frames" x="1%" y="{3}" width="98%">
)",
                     kHeadHeight + (rows + 1) * kRowHeight, title, kFlameGraphStyle, kHeadHeight);
        for (const Frame& frame : frames_) write_frame(frame, output);
        output.print("</svg>\n{}</svg>\n", kFlameGraphScript);
    }

private:
    // No node is wider than its parent or comes before it, so the widest ones form a tree.
    std::vector<bool> choose_widest() {
        std::vector<NodeId> ids;
        for (NodeId id = 1; id < tree_.size(); id++)
            if (sizes_[id] > 0) ids.push_back(id);
        std::ranges::stable_sort(ids, std::greater(), [&](NodeId id) { return sizes_[id]; });
        left_out_ = ids.size() - std::min(ids.size(), kMostFrames);
        ids.resize(ids.size() - left_out_);
        std::vector<bool> chosen(tree_.size());
        for (NodeId id : ids) chosen[id] = true;
        return chosen;
    }

    void lay_out() {
        const std::vector<bool> chosen = choose_widest();
        frames_.push_back({CallTree::kRoot, 0, 0});
        std::vector<uint64_t> next_starts{0};  // by depth
        tree_.walk([&](NodeId id, uint32_t depth) {
            if (!chosen[id]) return;
            next_starts.resize(depth + 1);
            frames_.push_back({id, depth + 1, next_starts.back()});
            next_starts.back() += sizes_[id];
            next_starts.push_back(frames_.back().start);
        });
    }

    std::string amount(uint64_t size) const {
        return counts_calls_ ? format_count(size, "call") : format_duration(static_cast<double>(size));
    }

    void write_frame(const Frame& frame, Output& output) const {
        const bool is_root = frame.node == CallTree::kRoot;
        const CallTree::Node& node = tree_[frame.node];
        const uint64_t size = sizes_[frame.node];
        const uint64_t all = std::max<uint64_t>(sizes_[CallTree::kRoot], 1);
        const std::string name = is_root ? "all" : xml_text(trace_.names[node.name].text);
        std::string details = fmt::format("{}, {}", amount(size), format_percent(size, all));
        if (!is_root) {
            details += fmt::format("; {}, self {}", format_count(node.calls, "call"),
                                   format_duration(static_cast<double>(node.self_ns)));
        }
        auto percent = [&](uint64_t part) {
            return 100 * static_cast<double>(part) / static_cast<double>(all);
        };
        output.print(R"(<svg x="{:.4f}%" y="{}" width="{:.4f}%" height="{}" data-start="{}" data-size="{}">)",
                     percent(frame.start), frame.row * kRowHeight, percent(size), kRowHeight, frame.start,
                     size);
        output.print(R"(<title>{} ({})</title><rect width="100%" height="100%" fill="{}"/>)", name, details,
                     is_root ? "#ddd" : colour_of(trace_.names[node.name]));
        output.print("<text x=\"4\" y=\"13\">{}</text></svg>\n", name);
    }

    const trace::Trace& trace_;
    const CallTree& tree_;
    const bool counts_calls_;
    std::vector<uint64_t> sizes_;  // by node, with its callees
    std::vector<Frame> frames_;
    size_t left_out_ = 0;
};

}  // namespace

Exported write_flamegraph(const analysis::Selection& selection, const ExportOptions& options,
                          Output& output) {
    Exported exported;
    const CallTree tree = call_paths(selection, options, exported);
    const FlameGraph graph(selection.trace(), tree, options.count_calls);
    graph.write(output);
    if (graph.left_out() > 0) {
        exported.remarks.push_back(fmt::format(
            "left out the narrowest {}, which show as part of their callers; --under shows a part in full",
            format_count(graph.left_out(), "frame")));
    }
    return exported;
}

}  // namespace luge::formats
