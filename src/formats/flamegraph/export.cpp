// The flame graph of one trace.
#include "analysis/heap/heap_view.h"
#include "formats/call_paths.h"
#include "formats/flamegraph/drawing.h"
#include "support/units.h"

namespace luge::formats {
namespace {

using analysis::CallTree;
using analysis::NodeId;

// Warm for functions and cool for the rest. A name keeps its colour from one graph to the next.
std::string colour_of(const trace::Name& name) {
    const size_t hash = std::hash<std::string>()(name.text);
    const size_t first_hue = name.kind == trace::Kind::kFunction ? 8
                             : name.kind == trace::Kind::kPhase  ? 185
                             : name.kind == trace::Kind::kSample ? 255
                                                                 : 90;
    return fmt::format("hsl({},80%,{}%)", first_hue + hash % 40, 66 + hash / 40 % 12);
}

std::string_view what_is_drawn(const ExportOptions& options) {
    // In the order of analysis::HeapMeasure.
    constexpr std::array<std::string_view, analysis::kHeapMeasures.size()> kOfHeap = {
        "bytes at the peak", "live bytes",      "leaked bytes",
        "allocations",       "allocated bytes", "temporary allocations"};
    if (options.heap != nullptr) return kOfHeap[static_cast<size_t>(options.heap->measure)];
    return options.count_calls ? "calls" : "time";
}

std::string size_text(const ExportOptions& options, uint64_t size) {
    if (options.heap != nullptr)
        return options.heap->counts_blocks() ? format_count(size, "block") : format_size(size);
    return options.count_calls ? format_count(size, "call") : format_duration(size);
}

}  // namespace

Exported write_flamegraph(const analysis::Selection& selection, const ExportOptions& options,
                          Output& output) {
    Exported exported;
    const trace::Trace& trace = selection.trace();
    const CallTree tree = call_paths(selection, options, exported);
    std::vector<uint64_t> own = tree.hidden_times();
    for (NodeId id = 1; id < tree.size(); id++)
        own[id] = options.count_calls ? tree[id].sums.calls : own[id] + tree[id].sums.self_ns;

    FlameGraph graph{.title = fmt::format("{}: {} by call path",
                                          trace.processes.empty() ? "trace" : trace.processes[0].program(),
                                          what_is_drawn(options)),
                     .tree = tree,
                     .sizes = with_callees(tree, std::move(own))};
    graph.look = [&](NodeId id) -> FrameLook {
        const uint64_t size = graph.sizes[id];
        const std::string amount =
            fmt::format("{}, {}", size_text(options, size),
                        format_percent(size, std::max<uint64_t>(graph.sizes[CallTree::kRoot], 1)));
        if (id == CallTree::kRoot) return {"all", amount, "#ddd"};
        const trace::Name& name = trace.names[tree[id].name];
        if (options.heap != nullptr) return {name.text, amount, colour_of(name)};
        const analysis::CallSums& sums = tree[id].sums;
        return {trace::marked_text(name),
                fmt::format("{}; {}, self {}", amount,
                            sums.calls == 0 && sums.samples > 0
                                ? format_count(sums.samples, "sample")
                                : (sums.has_rough_calls() ? "about " : "") + format_count(sums.calls, "call"),
                            format_duration(sums.self_ns)),
                colour_of(name)};
    };
    draw(graph, output, exported.remarks);
    return exported;
}

}  // namespace luge::formats
