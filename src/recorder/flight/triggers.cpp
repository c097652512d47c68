#include "recorder/flight/triggers.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/name_pattern.h"

namespace luge::recorder {

std::vector<CallMeter::Call> Triggers::find_slow_calls(std::span<CallMeter> meters) {
    std::vector<CallMeter::Call> slow;
    for (const CallMeter& meter : meters) {
        for (const CallMeter::Call& call : meter.listed_calls()) {
            const auto [known, is_new] = limits_.try_emplace(call.name);
            std::optional<trace::Nanos>& limit = known->second;
            if (is_new) {
                limit = lowest_limit_for(call);
                for (CallMeter& each : meters)
                    each.set_threshold(call.name, limit.value_or(CallMeter::kLongCallNs));
            }
            if (limit && call.duration > *limit) slow.push_back(call);
        }
    }
    return slow;
}

std::optional<trace::Nanos> Triggers::lowest_limit_for(const CallMeter::Call& call) {
    const trace::Name described = describe(call);
    std::optional<trace::Nanos> lowest;
    for (size_t index = 0; index < triggers_.size(); index++) {
        const auto& [glob, limit] = triggers_[index];
        if (!name_matches(glob, described.text, described.symbol)) continue;
        lowest = std::min(lowest.value_or(limit), limit);
        matched_[index] = true;
        matched_names_.insert(call.name);
    }
    return lowest;
}

trace::Name Triggers::describe(const CallMeter::Call& call) const {
    if (!call.function)
        return {.id = call.name, .kind = trace::Kind::kPhase, .text = labels_.text_of(call.name)};
    trace::Name described = functions_.description(*call.function, call.name);
    if (described.text.empty())
        described.text =
            fmt::format("{}+{:#x}", functions_.module_of(*call.function).description.name, described.address);
    return described;
}

std::vector<std::string> Triggers::unmatched() const {
    std::vector<std::string> globs;
    for (size_t index = 0; index < triggers_.size(); index++) {
        if (!matched_[index]) globs.push_back(triggers_[index].glob);
    }
    return globs;
}

}  // namespace luge::recorder
