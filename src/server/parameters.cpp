#include "server/parameters.h"

#include <cstring>

#include "analysis/name_search.h"
#include "support/error.h"

namespace luge::server {

using namespace analysis::timeline;

trace::NameId name_parameter(const trace::Trace& trace, const Request& request) {
    return request.number("name", 0, std::ssize(trace.names) - 1);
}

std::vector<uint8_t> marked_names(const trace::Trace& trace, const Request& request) {
    std::vector<uint8_t> marked(trace.names.size());
    const std::optional<std::string> match = request.text_if_given("match");
    if (!match) {
        marked[name_parameter(trace, request)] = 1;
        return marked;
    }
    marked = analysis::match_names(trace, {&*match, 1});
    for (const trace::Name& name : trace.names)
        marked[name.id] |=
            name.id != trace::kLostName && strcasestr(name.text.c_str(), match->c_str()) != nullptr;
    return marked;
}

analysis::Filter filter_parameters(const Request& request, analysis::Filter filter) {
    filter.from = request.time_if_given("from");
    filter.to = request.time_if_given("to");
    if (const std::optional<std::string> thread = request.text_if_given("thread")) filter.threads = {*thread};
    return filter;
}

LaneId lane_parameter(std::string_view text) {
    const std::optional<LaneId> lane = parse_lane(text);
    if (!lane) throw UsageError("'{}' is not the id of a lane", text);
    return *lane;
}

CallDetails call_parameters(const Index& index, const Request& request) {
    const RowId row{lane_parameter(request.text("lane")),
                    static_cast<uint32_t>(request.number("depth", 0, UINT32_MAX))};
    std::optional<CallDetails> details =
        describe_call(index, {row, request.time("time"), name_parameter(index.trace(), request)});
    if (!details) throw Error("this trace has no such call");
    return *std::move(details);
}

Json call_key_json(const CallKey& key) {
    return Json::object({{"lane", lane_text(key.row.lane)},
                         {"depth", key.row.depth},
                         {"time", key.time},
                         {"name", key.name}});
}

}  // namespace luge::server
