#include "cli/why/why_example.h"

#include <algorithm>
#include <numeric>

#include "analysis/why/wording.h"
#include "cli/table.h"
#include "support/units.h"
#include "trace/arguments.h"

namespace luge::cli {
namespace {

using analysis::NodeId;
using analysis::SideBySide;
using analysis::StretchProfile;
using Side = StretchProfile::Node;

constexpr NodeId kRoot = StretchProfile::kRoot;

struct Row {
    NodeId parent = 0;
    trace::NameId name = 0;
    uint32_t depth = 0;
    std::array<Side, 2> sides;  // the call that was asked for, and the median one

    trace::Nanos time_ns(size_t side) const { return sides[side].total.clock_ns(); }
    trace::Nanos longer_ns() const { return std::max(time_ns(0), time_ns(1)); }
};

// In the order of a tree, without the shortest paths beyond the limit. The first row is the root.
std::vector<Row> rows_of(std::span<const StretchProfile> profiles, uint64_t limit, size_t& left_out) {
    analysis::PathTree<Row> all;
    all[kRoot].name = profiles[0].tree[kRoot].name;
    for (size_t side = 0; side < profiles.size(); side++) {
        const StretchProfile& profile = profiles[side];
        std::vector<NodeId> shared(profile.tree.size(), kRoot);
        for (NodeId id = 0; id < profile.tree.size(); id++) {
            const Side& node = profile.tree[id];
            // A lone sample gives its frames no time, and a stretch may end just as a call begins.
            if (id != kRoot && (node.calls == 0 || profiles.size() == 1) && node.total.clock_ns() == 0)
                continue;
            if (id != kRoot) shared[id] = all.child(shared[node.parent], node.name);
            all[shared[id]].sides[side] = node;
        }
    }
    std::vector<NodeId> longest(all.size() - 1);
    std::iota(longest.begin(), longest.end(), 1);
    std::ranges::stable_sort(longest, std::greater(), [&](NodeId id) { return all[id].longer_ns(); });
    const size_t kept = std::min<uint64_t>(longest.size(), limit - 1);
    left_out += longest.size() - kept;
    std::vector<std::vector<NodeId>> children(all.size());
    for (NodeId id : std::span(longest).first(kept)) children[all[id].parent].push_back(id);

    std::vector<Row> rows;
    for (std::vector<NodeId> pending{kRoot}; !pending.empty();) {
        const NodeId id = pending.back();
        pending.pop_back();
        if (id != kRoot) all[id].depth = all[all[id].parent].depth + 1;
        rows.push_back(all[id]);
        pending.insert(pending.end(), children[id].rbegin(), children[id].rend());
    }
    return rows;
}

std::string off_cpu_remark(const analysis::Times& time) {
    std::string text;
    if (time.preempted_ns > 0) text += fmt::format(" [preempted {}]", format_duration(time.preempted_ns));
    if (time.blocked_ns > 0) text += fmt::format(" [blocked {}]", format_duration(time.blocked_ns));
    return text;
}

std::string remarks_on(const trace::Trace& trace, const Row& row, trace::Nanos whole_ns) {
    constexpr trace::Nanos kLeastPart = 10;  // of the whole, for the kernel's and Luge's time to be shown
    const Side& side = row.sides[row.time_ns(0) > 0 ? 0 : 1];
    std::string text =
        arguments_remark(trace.names[row.name], side.longest.arguments) + off_cpu_remark(side.own);
    if (kLeastPart * side.own.kernel_ns > whole_ns)
        text += fmt::format(" [kernel {}]", format_duration(side.own.kernel_ns));
    if (kLeastPart * side.own.luge_ns > whole_ns && trace.names[row.name].kind != trace::Kind::kLuge)
        text += fmt::format(" [Luge {}]", format_duration(side.own.luge_ns));
    return text;
}

void print_rows(Output& output, const trace::Trace& trace, std::vector<TableColumn> columns,
                std::span<const Row> rows, size_t sides, trace::Nanos whole_ns) {
    if (rows.empty()) return;
    output.write("\n");
    const Indentation indentation(output, std::ranges::max(rows, {}, &Row::depth).depth);
    Table table(output, std::move(columns));
    for (const Row& row : rows) {
        std::vector<Cell> cells;
        for (size_t side = 0; side < sides; side++) {
            const Side& node = row.sides[side];
            const bool is_there = node.calls > 0 || row.time_ns(side) > 0;
            cells.push_back({is_there ? format_duration(row.time_ns(side)) : "-"});
            // Only some of a demoted function's calls are known.
            cells.push_back({node.calls > 0 && node.is_exact ? format_count(node.calls) : "-"});
        }
        if (row.time_ns(0) > row.time_ns(1) + whole_ns / 4) cells[0].style = Style::kNotable;
        Cell& name = cells.emplace_back(name_cell(trace.names[row.name]));
        name.indent = indentation.at(row.depth - rows[0].depth);
        name.remark += remarks_on(trace, row, whole_ns);
        table.add(std::move(cells));
    }
    table.finish();
}

void print_tables(Output& output, const trace::Trace& trace, const SideBySide& pair,
                  std::span<const Row> rows, std::span<const Row> others) {
    auto where = [&](const analysis::PickedCall& call) {
        return fmt::format("at {} in thread {}", exact_seconds(call.stretch.from),
                           analysis::thread_text(trace, call.stretch.track));
    };
    print_paragraph(output,
                    fmt::format("{}, {}, beside a median call, {}:",
                                pair.wanted.is_timed() ? "This call" : "What was seen of this counted call",
                                where(pair.wanted), where(pair.median)),
                    Style::kBold);
    print_rows(output, trace,
               {{"This call"},
                {"Calls", TableColumn::kNumber, 2},
                {"Median"},
                {"Calls", TableColumn::kNumber, 1},
                {"Name", TableColumn::kName}},
               rows, 2, rows[0].time_ns(0));
    if (!pair.other) return;
    const analysis::Stretch& stretch = pair.other->stretch;
    output.write("\n");
    print_paragraph(output,
                    fmt::format("Meanwhile in thread {}, which {}, for {} from {}{}:",
                                analysis::thread_text(trace, stretch.track),
                                pair.other->held_lock ? "held the lock" : "ended the wait",
                                format_duration(stretch.to - stretch.from), exact_seconds(stretch.from),
                                off_cpu_remark(others[0].sides[0].own)),
                    Style::kBold);
    print_rows(output, trace, {{"Time"}, {"Calls", TableColumn::kNumber, 1}, {"Name", TableColumn::kName}},
               others.subspan(1), 1, stretch.to - stretch.from);
}

Json::Members members_of(const trace::Trace& trace, const Row& row, uint32_t depth) {
    const Side& own = row.sides[0];
    return {{"depth", depth},
            {"name", trace.names[row.name].text},
            {"calls", own.calls},
            {"total_ns", row.time_ns(0)},
            {"blocked_ns", own.total.blocked_ns},
            {"preempted_ns", own.total.preempted_ns},
            {"luge_ns", own.total.luge_ns},
            {"args", trace::arguments_json(trace::read_arguments(own.longest.arguments))}};
}

void print_json(Output& output, const trace::Trace& trace, const SideBySide& pair, std::span<const Row> rows,
                std::span<const Row> others) {
    JsonReport json(output);
    for (const Row& row : rows) {
        Json::Members members = members_of(trace, row, row.depth);
        members.emplace_back("median_calls", row.sides[1].calls);
        members.emplace_back("median_total_ns", row.time_ns(1));
        json.add(members);
    }
    Json other;
    if (pair.other) {
        std::vector<Json> paths;
        for (const Row& row : others.subspan(1))
            paths.push_back(Json::object(members_of(trace, row, row.depth - 1)));
        const analysis::Stretch& stretch = pair.other->stretch;
        other = Json::object({{"tid", trace.tracks[stretch.track].tid},
                              {"name", Json::if_known(trace.tracks[stretch.track].name)},
                              {"start_ns", stretch.from},
                              {"duration_ns", stretch.to - stretch.from},
                              {"rows", paths}});
    }
    json.finish(trace, {{"start_ns", pair.wanted.stretch.from},
                        {"median_start_ns", pair.median.stretch.from},
                        {"holder", other}});
}

void print_csv(Output& output, const trace::Trace& trace, std::span<const Row> rows) {
    output.write(
        R"("Depth","Name","Calls","TotalNs","BlockedNs","PreemptedNs","MedianCalls","MedianTotalNs","Args")"
        "\n");
    for (const Row& row : rows) {
        const auto& [own, median] = row.sides;
        output.print("{},{},{},{},{},{},{},{},{}\n", row.depth, csv_string(trace.names[row.name].text),
                     own.calls, row.time_ns(0), own.total.blocked_ns, own.total.preempted_ns, median.calls,
                     row.time_ns(1),
                     csv_string(trace::arguments_text(trace::read_arguments(own.longest.arguments))));
    }
}

}  // namespace

size_t print_example(Output& output, Format format, const trace::Trace& trace, const SideBySide& pair,
                     uint64_t limit) {
    size_t left_out = 0;
    const std::vector<Row> rows = rows_of(pair.profiles, limit, left_out);
    std::vector<Row> others;
    if (pair.other && format != Format::kCsv) others = rows_of({&pair.other->profile, 1}, limit, left_out);
    if (format == Format::kTable) print_tables(output, trace, pair, rows, others);
    if (format == Format::kJson) print_json(output, trace, pair, rows, others);
    if (format == Format::kCsv) print_csv(output, trace, rows);
    return left_out;
}

}  // namespace luge::cli
