// Viewports, and single calls.
#include <algorithm>
#include <bit>
#include <sstream>

#include "analysis/timeline/arrows.h"
#include "analysis/timeline/viewport.h"
#include "server/answers.h"
#include "server/name_list.h"
#include "server/parameters.h"
#include "support/error.h"
#include "support/parallel.h"

namespace luge::server {
namespace {

using namespace analysis::timeline;

constexpr int64_t kMostCells = 1 << 15;
constexpr uint64_t kMostViewportRows = 1024;
// How many events each core may decode for a viewport: some 30 ms of work, or about a second if the answer is
// to be exact.
constexpr uint64_t kQuickEvents = 5 << 20;
constexpr uint64_t kThoroughEvents = 160 << 20;
constexpr size_t kMostArrows = 500;
constexpr size_t kMostSuggestions = 50;

// A search goes from call to call, and through the frames of samples only if it finds no calls.
std::vector<uint8_t> searched_names(const trace::Trace& trace, const Request& request) {
    std::vector<uint8_t> marked = marked_names(trace, request);
    const bool finds_calls = std::ranges::any_of(trace.names, [&](const trace::Name& name) {
        return marked[name.id] != 0 && name.kind != trace::Kind::kSample;
    });
    for (const trace::Name& name : trace.names)
        marked[name.id] &=
            name.role != trace::Role::kCounter && !(finds_calls && name.kind == trace::Kind::kSample);
    return marked;
}
constexpr size_t kMostCallers = 1000;

// `t0:0-19,m0`
RowChoice rows_parameter(const Request& request) {
    RowChoice rows;
    uint64_t count = 0;
    std::istringstream list(request.text("rows"));
    for (std::string item; std::getline(list, item, ',');) {
        Depths depths{0, 0};
        const size_t colon = item.find(':');
        if (colon != std::string::npos) {
            std::sscanf(&item[colon], ":%9u-%9u", &depths.first, &depths.last);
            if (item.substr(colon) != fmt::format(":{}-{}", depths.first, depths.last) ||
                depths.first > depths.last)
                throw UsageError("'{}' is not a lane with its first and last depth, such as t0:0-9", item);
        }
        rows[lane_parameter(item.substr(0, colon))] = depths;
        count += depths.last - depths.first + 1;
    }
    if (count > kMostViewportRows) throw UsageError("a viewport has at most {} rows", kMostViewportRows);
    return rows;
}

Scale range_parameters(const Request& request, const RowChoice& rows) {
    const Scale scale{.from = request.time("from"), .to = request.time("to"), .rows = &rows};
    if (scale.from > scale.to) throw UsageError("'from' is after 'to'");
    return scale;
}

// Columns of small numbers are several times shorter than objects.
Json row_json(RowId id, const Row& row, NameList& names) {
    Json::Members members{{"lane", lane_text(id.lane)}, {"depth", id.depth}};
    std::vector<Nanos> steps;  // each start minus the one before, unlike `step_ns`, a cell's width
    Nanos previous = 0;
    if (id.lane.type == LaneId::Type::kCounter) {
        std::vector<double> values;
        for (const Reading& reading : row.readings) {
            steps.push_back(reading.time - std::exchange(previous, reading.time));
            values.push_back(reading.value);
        }
        members.insert(members.end(), {{"steps_ns", steps}, {"values", values}});
        return Json::object(members);
    }
    std::vector<Nanos> lengths;
    std::vector<NameId> ids;
    std::vector<size_t> parts;
    for (const Piece& piece : row.pieces) {
        if (piece.continues || piece.goes_on) parts.push_back(ids.size());
        steps.push_back(piece.from - std::exchange(previous, piece.from));
        lengths.push_back(piece.to - piece.from);
        ids.push_back(names.use(piece.name));
    }
    members.insert(members.end(),
                   {{"steps_ns", steps}, {"lengths_ns", lengths}, {"names", ids}, {"parts", parts}});
    return Json::object(members);
}

Json anchor_json(RowId row, Nanos time) {
    return Json::object({{"lane", lane_text(row.lane)}, {"depth", row.depth}, {"time", time}});
}

Json duration_json(const trace::Span& span) { return span.has_duration() ? Json(span.duration()) : Json(); }

}  // namespace

Json::Members answer_viewport(ViewedTrace& viewed, const Request& request) {
    const RowChoice rows = rows_parameter(request);
    Scale scale = range_parameters(request, rows);
    scale.shift = std::bit_width(static_cast<uint64_t>(request.number("step", 1, trace::kMaxTime))) - 1;
    if ((scale.to - scale.from) >> scale.shift > kMostCells)
        throw UsageError("a viewport is at most {} steps wide", kMostCells);
    const bool is_thorough = request.number_if_given("exact", 0, 1) == 1;
    const Picture picture =
        draw_viewport(viewed.index, scale, (is_thorough ? kThoroughEvents : kQuickEvents) * usable_cores());

    NameList names(viewed.trace);
    std::vector<Json> list;
    for (const auto& [id, row] : picture.sketch.rows()) list.push_back(row_json(id, row, names));
    std::vector<std::vector<Nanos>> pending;
    pending.reserve(picture.pending.size());
    for (const auto& [from, to] : picture.pending) pending.push_back({from, to});
    return {{"step_ns", Nanos{1} << scale.shift},
            {"exact", picture.is_exact},
            {"pending", pending},
            {"rows", list},
            {"names", names.json()}};
}

Json::Members answer_arrows(ViewedTrace& viewed, const Request& request) {
    const RowChoice rows = rows_parameter(request);
    const Arrows found = find_arrows(viewed.index, range_parameters(request, rows), kMostArrows);
    NameList names(viewed.trace);
    std::vector<Json> arrows;
    arrows.reserve(found.arrows.size());
    for (const Arrow& arrow : found.arrows) {
        arrows.push_back(Json::object({{"from", anchor_json(arrow.from_row, arrow.from)},
                                       {"to", anchor_json(arrow.to_row, arrow.to)},
                                       {"name", names.use(arrow.name)}}));
    }
    return {{"crowded", found.is_crowded}, {"arrows", arrows}, {"names", names.json()}};
}

Json::Members answer_call(ViewedTrace& viewed, const Request& request) {
    const trace::Trace& trace = viewed.trace;
    const CallDetails call = call_parameters(viewed.index, request);
    const trace::Span& span = call.span;
    const trace::Name& name = trace.names[span.name];
    NameList names(trace);
    std::vector<Json> callers;
    for (const trace::Span& caller :
         std::span(call.callers).last(std::min(call.callers.size(), kMostCallers))) {
        const CallKey key{{call.callers_lane, caller.depth},
                          std::clamp(span.from, caller.from, caller.to),
                          names.use(caller.name)};
        callers.push_back(
            Json::object({{"place", call_key_json(key)}, {"duration_ns", duration_json(caller)}}));
    }
    std::vector<Json> arguments;
    arguments.reserve(call.arguments.size());
    for (const trace::Argument& argument : call.arguments) {
        arguments.push_back(Json::object(
            {{"key", printable(argument.key)}, {"value", printable(trace::value_text(argument))}}));
    }
    return {
        {"place", call_key_json({call.row, span.from, names.use(span.name)})},
        {"text", printable(name.text)},
        {"module", Json::if_known(printable(trace.module_name(span.name)))},
        {"file", Json::if_known(printable(name.file))},
        {"line", name.line > 0 ? Json(name.line) : Json()},
        {"instant", name.role != trace::Role::kCall},
        {"track", call.track},
        {"tid", trace.tracks[call.track].thread_id()},
        {"depth", span.depth},
        {"start_ns", span.start},
        {"end_ns", span.end},
        {"duration_ns", duration_json(span)},
        {"paused_ns", span.paused},
        {"ending", span.outcome == trace::Outcome::kDropped ? "counted" : trace::outcome_name(span.outcome)},
        {"inherited", span.inherited},
        {"arguments", arguments},
        {"callers", callers},
        {"names", names.json()}};
}

Json::Members answer_names(ViewedTrace& viewed, const Request& request) {
    const std::vector<uint8_t> marked = searched_names(viewed.trace, request);
    std::vector<NameId> matches;
    for (const trace::Name& name : viewed.trace.names)
        if (marked[name.id] != 0 && name.role != trace::Role::kAnnotation) matches.push_back(name.id);
    std::ranges::stable_sort(matches, {}, [&](NameId id) { return viewed.trace.names[id].text.size(); });
    NameList names(viewed.trace);
    for (NameId id : std::span(matches).first(std::min(matches.size(), kMostSuggestions))) names.use(id);
    return {{"matches", matches}, {"names", names.json()}};
}

Json::Members answer_find(ViewedTrace& viewed, const Request& request) {
    const trace::Trace& trace = viewed.trace;
    Search search{.marked_names = searched_names(trace, request),
                  .least_duration = request.number_if_given("least", 0, INT64_MAX).value_or(0),
                  .most_duration = request.number_if_given("most", 0, INT64_MAX).value_or(INT64_MAX),
                  .is_backward = request.number_if_given("backward", 0, 1) == 1};
    search.beyond = {request.time_if_given("time").value_or(search.is_backward ? INT64_MAX : INT64_MIN),
                     static_cast<TrackId>(request.number_if_given("track", 0, UINT32_MAX).value_or(0)),
                     static_cast<uint32_t>(request.number_if_given("depth", 0, UINT32_MAX).value_or(0))};
    const analysis::Filter filter = filter_parameters(request, viewed.filter);
    search.from = filter.from.value_or(INT64_MIN);
    search.to = filter.to.value_or(INT64_MAX);
    const analysis::Selection owners(trace, {.threads = filter.threads});
    for (const trace::TrackInfo& track : trace.tracks) search.tracks.push_back(owners.has_owner_of(track.id));

    const auto found =
        viewed.jobs.result_of(request.key(), [&viewed, search] { return find_call(viewed.index, search); });
    return {{"place", *found ? call_key_json(**found) : Json()}};
}

}  // namespace luge::server
