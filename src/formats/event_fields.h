// A row's performance events and their ratios, as CSV and as JSON. A trace without events gets nothing.
#pragma once

#include "analysis/event_list.h"
#include "support/json.h"

namespace luge::formats {

class EventFields {
public:
    explicit EventFields(const trace::Trace& trace) : trace_(trace), list_(trace) {}

    // The heads and the fields each start with a comma.
    std::string csv_heads() const;
    std::string csv_fields(const analysis::CallSums& sums) const;
    void add_json(Json::Members& members, const analysis::CallSums& sums) const;
    void add_whole_json(Json::Members& members, const analysis::CallSums& whole) const;

private:
    const trace::Trace& trace_;
    analysis::EventList list_;
};

}  // namespace luge::formats
