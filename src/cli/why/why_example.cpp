#include "cli/why/why_example.h"

#include <algorithm>

#include "cli/table.h"
#include "support/units.h"
#include "trace/arguments.h"

namespace luge::cli {
namespace {

using analysis::CallTree;
using analysis::NodeId;
using analysis::StretchProfile;

struct Side {
    uint64_t calls = 0;
    uint64_t total_ns = 0;
    StretchProfile::Facts facts;
    analysis::OffCpuTime own_off_cpu;
};

struct Row {
    uint32_t depth;
    trace::NameId name;
    std::array<Side, 2> sides;  // the call that was asked for, and the median one
};

// In the order of a tree, without the shortest paths beyond the limit.
std::vector<Row> rows_of(const analysis::SideBySide& pair, uint64_t limit, size_t& left_out) {
    CallTree both;
    std::vector<std::array<Side, 2>> sides(1);
    for (size_t side = 0; side < pair.profiles.size(); side++) {
        const StretchProfile& profile = pair.profiles[side];
        std::vector<NodeId> shared(profile.tree.size(), CallTree::kRoot);
        for (NodeId id = 0; id < profile.tree.size(); id++) {
            const CallTree::Node& node = profile.tree[id];
            const analysis::OffCpuTime off_cpu = profile.facts[id].off_cpu;
            if (id != CallTree::kRoot) {
                shared[id] = both.child(shared[node.parent], node.name);
                sides[shared[node.parent]][side].own_off_cpu.add(
                    {-off_cpu.blocked_ns, -off_cpu.preempted_ns});
            }
            sides.resize(both.size());
            sides[shared[id]][side] = {node.calls, node.total_ns, profile.facts[id], off_cpu};
            both[shared[id]].total_ns = std::max(both[shared[id]].total_ns, node.total_ns);
        }
    }
    std::vector<NodeId> longest;
    for (NodeId id = 1; id < both.size(); id++) longest.push_back(id);
    std::ranges::stable_sort(longest, std::greater(), [&](NodeId id) { return both[id].total_ns; });
    left_out = longest.size() - std::min<uint64_t>(longest.size(), limit - 1);
    longest.resize(longest.size() - left_out);
    std::ranges::sort(longest);

    std::vector<Row> rows{{0, pair.wanted.stretch.call.value_or(0), sides[CallTree::kRoot]}};
    both.walk([&](NodeId id, uint32_t depth) {
        if (std::ranges::binary_search(longest, id)) rows.push_back({depth + 1, both[id].name, sides[id]});
    });
    return rows;
}

std::string remarks_on(const trace::Trace& trace, const Row& row) {
    const Side& side = row.sides[row.sides[0].total_ns > 0 ? 0 : 1];
    std::string text = arguments_remark(trace.names[row.name], side.facts.longest.arguments);
    if (side.own_off_cpu.preempted_ns > 0)
        text += fmt::format(" [preempted {}]", format_duration(side.own_off_cpu.preempted_ns));
    if (side.own_off_cpu.blocked_ns > 0)
        text += fmt::format(" [blocked {}]", format_duration(side.own_off_cpu.blocked_ns));
    if (const analysis::Sighted& seen = side.facts.calling; seen.length > 0)
        text += fmt::format(" [{} of {} in {}]", format_count(seen.calls, "counted call"),
                            trace.names[seen.name].text, format_duration(seen.length));
    if (const analysis::Sighted& seen = side.facts.stuck; seen.length > 0)
        text += fmt::format(" [no call for {} after entering {}]", format_duration(seen.length),
                            trace.names[seen.name].text);
    return text;
}

void print_table(Output& output, const trace::Trace& trace, const analysis::SideBySide& pair,
                 std::span<const Row> rows) {
    auto where = [&](const analysis::PickedCall& call) {
        return fmt::format("at {} in thread {}", exact_seconds(call.stretch.from),
                           trace.tracks[call.stretch.track].label());
    };
    print_paragraph(
        output,
        fmt::format("This call, {}, beside a median call, {}:", where(pair.wanted), where(pair.median)),
        Style::kBold);
    output.write("\n");
    const Indentation indentation(output, std::ranges::max(rows, {}, &Row::depth).depth);
    Table table(output, {{"This call"},
                         {"Calls", TableColumn::kNumber, 2},
                         {"Median"},
                         {"Calls", TableColumn::kNumber, 1},
                         {"Name", TableColumn::kName}});
    for (const Row& row : rows) {
        std::vector<Cell> cells;
        for (const Side& side : row.sides) {
            const bool is_there = side.calls + side.total_ns > 0;
            cells.push_back({is_there ? format_duration(side.total_ns) : "-"});
            cells.push_back({is_there ? format_count(side.calls) : "-"});
        }
        if (row.sides[0].total_ns > row.sides[1].total_ns + rows[0].sides[0].total_ns / 4)
            cells[0].style = Style::kNotable;
        Cell& name = cells.emplace_back(name_cell(trace.names[row.name]));
        name.indent = indentation.at(row.depth);
        name.remark += remarks_on(trace, row);
        table.add(std::move(cells));
    }
    table.finish();
}

void print_data(Output& output, Format format, const trace::Trace& trace, const analysis::SideBySide& pair,
                std::span<const Row> rows) {
    std::optional<JsonReport> json;
    if (format == Format::kJson)
        json.emplace(output);
    else
        output.write(
            R"("Depth","Name","Calls","TotalNs","BlockedNs","PreemptedNs","MedianCalls","MedianTotalNs","Args")"
            "\n");
    for (const Row& row : rows) {
        const auto& [own, median] = row.sides;
        const std::vector<trace::Argument> arguments = trace::read_arguments(own.facts.longest.arguments);
        if (json) {
            json->add({{"depth", row.depth},
                       {"name", trace.names[row.name].text},
                       {"calls", own.calls},
                       {"total_ns", own.total_ns},
                       {"blocked_ns", own.facts.off_cpu.blocked_ns},
                       {"preempted_ns", own.facts.off_cpu.preempted_ns},
                       {"median_calls", median.calls},
                       {"median_total_ns", median.total_ns},
                       {"args", trace::arguments_json(arguments)}});
        } else {
            output.print("{},{},{},{},{},{},{},{},{}\n", row.depth, csv_string(trace.names[row.name].text),
                         own.calls, own.total_ns, own.facts.off_cpu.blocked_ns,
                         own.facts.off_cpu.preempted_ns, median.calls, median.total_ns,
                         csv_string(trace::arguments_text(arguments)));
        }
    }
    if (json)
        json->finish(trace,
                     {{"start_ns", pair.wanted.stretch.from}, {"median_start_ns", pair.median.stretch.from}});
}

}  // namespace

size_t print_example(Output& output, Format format, const trace::Trace& trace,
                     const analysis::SideBySide& pair, uint64_t limit) {
    size_t left_out = 0;
    const std::vector<Row> rows = rows_of(pair, limit, left_out);
    if (format == Format::kTable)
        print_table(output, trace, pair, rows);
    else
        print_data(output, format, trace, pair, rows);
    return left_out;
}

}  // namespace luge::cli
