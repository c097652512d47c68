// What the arguments of a counter's value and of a flow's point mean.
#pragma once

#include <cstdint>
#include <string_view>

#include "trace/model.h"

namespace luge::analysis {

// Returns NaN if the arguments have no value.
double counter_value(std::string_view arguments);

enum class FlowStep : uint8_t { kStart, kStep, kEnd };

struct FlowPoint {
    uint64_t link = 0;  // the same for all points of one name and id
    FlowStep step = FlowStep::kStep;
};

FlowPoint flow_point(trace::NameId name, std::string_view arguments);

}  // namespace luge::analysis
