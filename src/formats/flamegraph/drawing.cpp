#include "formats/flamegraph/drawing.h"

#include <algorithm>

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

struct Frame {
    NodeId node;
    uint32_t row;
    uint64_t start;
};

// No node is wider than its parent or comes before it, so the widest ones form a tree.
std::vector<bool> choose_widest(const FlameGraph& graph, std::vector<std::string>& remarks) {
    std::vector<NodeId> ids;
    for (NodeId id = 1; id < graph.tree.size(); id++)
        if (graph.sizes[id] > 0) ids.push_back(id);
    std::ranges::stable_sort(ids, std::greater(), [&](NodeId id) { return graph.sizes[id]; });
    if (ids.size() > kMostFrames) {
        remarks.push_back(fmt::format(
            "left out the narrowest {}, which show as part of their callers; --under shows a part in full",
            format_count(ids.size() - kMostFrames, "frame")));
        ids.resize(kMostFrames);
    }
    std::vector<bool> chosen(graph.tree.size());
    for (NodeId id : ids) chosen[id] = true;
    return chosen;
}

std::vector<Frame> lay_out(const FlameGraph& graph, const std::vector<bool>& chosen) {
    std::vector<Frame> frames{{CallTree::kRoot, 0, 0}};
    std::vector<uint64_t> next_starts{0};  // by depth
    graph.tree.walk([&](NodeId id, uint32_t depth) {
        if (!chosen[id]) return;
        next_starts.resize(depth + 1);
        frames.push_back({id, depth + 1, next_starts.back()});
        next_starts.back() += graph.sizes[id];
        next_starts.push_back(frames.back().start);
    });
    return frames;
}

void draw_frame(const FlameGraph& graph, const Frame& frame, Output& output) {
    const uint64_t size = graph.sizes[frame.node];
    const auto all = static_cast<double>(std::max<uint64_t>(graph.sizes[CallTree::kRoot], 1));
    auto percent = [&](uint64_t part) { return 100 * static_cast<double>(part) / all; };
    const FrameLook look = graph.look(frame.node);
    const std::string name = xml_text(look.name);
    output.print(R"(<svg x="{:.4f}%" y="{}" width="{:.4f}%" height="{}" data-start="{}" data-size="{}">)",
                 percent(frame.start), frame.row * kRowHeight, percent(size), kRowHeight, frame.start, size);
    output.print(R"(<title>{} ({})</title><rect width="100%" height="100%" fill="{}"/>)", name,
                 xml_text(look.details), look.colour);
    output.print("<text x=\"4\" y=\"13\">{}</text></svg>\n", name);
}

}  // namespace

void draw(const FlameGraph& graph, Output& output, std::vector<std::string>& remarks) {
    const std::vector<Frame> frames = lay_out(graph, choose_widest(graph, remarks));
    const uint32_t rows = std::ranges::max(frames, {}, &Frame::row).row + 1;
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
                 kHeadHeight + (rows + 1) * kRowHeight, xml_text(graph.title), kFlameGraphStyle, kHeadHeight);
    for (const Frame& frame : frames) draw_frame(graph, frame, output);
    output.print("</svg>\n{}</svg>\n", kFlameGraphScript);
}

}  // namespace luge::formats
