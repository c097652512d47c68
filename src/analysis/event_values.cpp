#include "analysis/event_values.h"

#include <cmath>

#include "trace/arguments.h"

namespace luge::analysis {

double counter_value(std::string_view arguments) {
    for (const trace::Argument& argument : trace::read_arguments(arguments))
        if (argument.key == trace::kValueKey) return trace::value_number(argument.value);
    return NAN;
}

FlowPoint flow_point(trace::NameId name, std::string_view arguments) {
    FlowPoint point;
    std::string id;
    for (const trace::Argument& argument : trace::read_arguments(arguments)) {
        const std::string text = trace::value_text(argument);
        if (argument.key == trace::kFlowIdKey) id = text;
        if (argument.key == trace::kFlowStepKey && text != "step")
            point.step = text == "start" ? FlowStep::kStart : FlowStep::kEnd;
    }
    // A hash, since a table of the flows would grow with the trace.
    point.link = std::hash<std::string>()(fmt::format("{} {}", name, id));
    return point;
}

}  // namespace luge::analysis
