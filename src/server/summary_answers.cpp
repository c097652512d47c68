// What the reading commands say about a range of time: `stats`, `tree` and `why`.
#include <algorithm>

#include "analysis/call_tree.h"
#include "analysis/statistics_order.h"
#include "analysis/why/explanation.h"
#include "analysis/why/wording.h"
#include "formats/statistics_json.h"
#include "server/answers.h"
#include "server/name_list.h"
#include "server/parameters.h"
#include "support/error.h"

namespace luge::server {
namespace {

using namespace analysis;

constexpr int64_t kUsualRows = 200;
constexpr uint32_t kMostBars = 64;
constexpr uint64_t kNarrowestFrame = 2000;  // parts of the whole
constexpr size_t kMostFrames = 50'000;
constexpr size_t kMostGroups = 12;

std::string key_of(std::string_view work, const Filter& filter) {
    return fmt::format("{} {} {} {}", work, filter.from.value_or(INT64_MIN), filter.to.value_or(INT64_MAX),
                       fmt::join(filter.threads, ","));
}

std::shared_ptr<const Statistics> statistics_in(ViewedTrace& viewed, const Filter& filter) {
    return viewed.jobs.result_of(key_of("stats", filter), [&viewed, filter] {
        return compute_statistics(Selection(viewed.trace, filter));
    });
}

// Each bar is a whole number of buckets, so its count is exact.
std::vector<Json> bars_of(const Distribution& durations) {
    std::vector<Json> bars;
    if (durations.count() == 0) return bars;
    const uint32_t first = bucket_of(durations.min());
    const uint32_t last = bucket_of(durations.max());
    const uint32_t width = (last - first) / kMostBars + 1;
    for (uint32_t bucket = first; bucket <= last; bucket += width) {
        const uint64_t from = bucket_start(bucket);
        const uint64_t to = bucket_start(bucket + width);
        if (from == to) continue;
        bars.push_back(Json::object({{"least_ns", std::max(from, durations.min())},
                                     {"most_ns", std::min(to - 1, durations.max())},
                                     {"calls", durations.count_below(to) - durations.count_below(from)}}));
    }
    return bars;
}

// Finds `path`, a list of name ids, or as much of it as there is.
NodeId focus_of(const CallTree& tree, std::string_view path) {
    NodeId focus = CallTree::kRoot;
    for (NodeId id = 1; id < tree.size() && !path.empty(); id++) {
        const std::string_view first = path.substr(0, path.find(','));
        if (tree[id].parent != focus || first != std::to_string(tree[id].name)) continue;
        focus = id;
        path.remove_prefix(std::min(path.size(), first.size() + 1));
    }
    return focus;
}

}  // namespace

Json::Members answer_stats(ViewedTrace& viewed, const Request& request) {
    const SortKey& key = sort_key(request.text_if_given("sort").value_or("self"));
    const size_t limit = request.number_if_given("limit", 1, INT32_MAX).value_or(kUsualRows);
    const std::vector<uint8_t> marked =
        request.text_if_given("match") ? marked_names(viewed.trace, request) : std::vector<uint8_t>();
    const std::shared_ptr<const Statistics> statistics =
        statistics_in(viewed, filter_parameters(request, viewed.filter));
    std::vector<NameStatistics> rows;
    std::ranges::copy_if(statistics->rows, std::back_inserter(rows),
                         [&](const NameStatistics& row) { return marked.empty() || marked[row.name] != 0; });
    sort_rows(rows, viewed.trace, key);
    if (request.number_if_given("reverse", 0, 1) == 1) std::ranges::reverse(rows);

    NameList names(viewed.trace);
    std::vector<Json> list;
    for (const NameStatistics& row : std::span(rows).first(std::min(rows.size(), limit))) {
        Json::Members members = formats::statistics_json(viewed.trace, row);
        members.emplace_back("id", names.use(row.name));
        list.push_back(Json::object(members));
    }
    Json::Members members = formats::whole_json(statistics->whole);
    members.insert(members.end(),
                   {{"rows", list}, {"more_rows", rows.size() - list.size()}, {"names", names.json()}});
    return members;
}

Json::Members answer_histogram(ViewedTrace& viewed, const Request& request) {
    const NameId name = name_parameter(viewed.trace, request);
    const std::optional<int64_t> duration = request.number_if_given("duration", 0, 2 * trace::kMaxTime);
    const std::shared_ptr<const Statistics> statistics =
        statistics_in(viewed, filter_parameters(request, viewed.filter));
    const auto found = std::ranges::find(statistics->rows, name, &NameStatistics::name);
    const NameStatistics row = found != statistics->rows.end() ? *found : NameStatistics{.name = name};
    NameList names(viewed.trace);
    names.use(name);
    Json::Members members = formats::statistics_json(viewed.trace, row);
    members.insert(members.end(), {{"bars", bars_of(row.durations)}, {"names", names.json()}});
    if (duration) members.emplace_back("faster_calls", row.durations.count_below(*duration));
    return members;
}

Json::Members answer_tree(ViewedTrace& viewed, const Request& request) {
    const Filter filter = filter_parameters(request, viewed.filter);
    const std::shared_ptr<const CallTree> tree = viewed.jobs.result_of(
        key_of("tree", filter),
        [&viewed, filter] { return build_profile(Selection(viewed.trace, filter)).tree; });
    const NodeId focus = focus_of(*tree, request.text_if_given("path").value_or(""));
    const uint64_t whole_ns = (*tree)[focus].sums.total_ns;

    std::vector<bool> is_caller(tree->size());
    for (NodeId id = focus; id != CallTree::kRoot; id = (*tree)[id].parent) is_caller[id] = true;
    std::vector<bool> is_within(tree->size());
    is_within[focus] = true;
    NameList names(viewed.trace);
    std::vector<Json> frames;
    tree->walk([&](NodeId id, uint32_t depth) {
        const CallTree::Node& node = (*tree)[id];
        if (is_within[node.parent] && node.sums.total_ns > whole_ns / kNarrowestFrame) is_within[id] = true;
        if ((!is_within[id] && !is_caller[id]) || frames.size() == kMostFrames) return;
        frames.push_back(Json::object({{"depth", depth},
                                       {"name", names.use(node.name)},
                                       {"calls", node.sums.calls},
                                       {"total_ns", node.sums.total_ns},
                                       {"self_ns", node.sums.self_ns},
                                       {"estimated_calls", node.sums.has_rough_calls()},
                                       {"self_error_ns", node.sums.self_error_ns()},
                                       {"total_error_ns", node.sums.total_error_ns()}}));
    });
    return {{"total_ns", whole_ns}, {"frames", frames}, {"names", names.json()}};
}

Json::Members answer_why(ViewedTrace& viewed, const Request& request) {
    const trace::Trace& trace = viewed.trace;
    const trace::Name& name = trace.names[name_parameter(trace, request)];
    if (!can_be_explained(name)) throw Error("only a function, a phase or a library call can be explained");
    std::vector<uint8_t> marked(trace.names.size());
    marked[name.id] = 1;
    std::optional<PickedCall> only;
    if (request.text_if_given("lane")) {
        const timeline::CallDetails call = call_parameters(viewed.index, request);
        const trace::Span& span = call.span;
        only = {{call.track, span.start, span.end, span.name, span.stack}, span.duration()};
    }
    const Filter filter = filter_parameters(request, viewed.filter);
    auto select = [&trace, filter] { return Selection(trace, filter, Selection::Ends::kEverywhere); };
    const auto picked = viewed.jobs.result_of(key_of(fmt::format("pick {}", name.id), filter),
                                              [=] { return pick_calls(select(), marked, std::nullopt); });
    const auto explanation = viewed.jobs.result_of(request.key(), [=] {
        return explain_slow_calls(select(), marked, std::nullopt, *picked, only ? &*only : nullptr);
    });

    std::vector<Json> groups;
    for (const CauseGroup& group :
         std::span(explanation->groups).first(std::min(explanation->groups.size(), kMostGroups))) {
        groups.push_back(Json::object({{"cause", cause_name(group.cause.type)},
                                       {"description", printable(group.description)},
                                       {"calls", std::llround(group.calls)},
                                       {"estimated", group.is_estimated},
                                       {"extra_ns", group.median_extra_ns},
                                       {"example", Json::object({{"start_ns", group.example.stretch.from},
                                                                 {"duration_ns", group.example.duration},
                                                                 {"timed", group.example.is_timed()}})}}));
    }
    return {{"over_ns", explanation->slow_from},
            {"slow_calls", std::llround(explanation->slow_calls)},
            {"rows", groups}};
}

}  // namespace luge::server
