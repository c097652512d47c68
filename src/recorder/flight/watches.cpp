#include "recorder/flight/watches.h"

#include <fmt/core.h>

#include <algorithm>

#include "recorder/cost/heat.h"
#include "support/name_pattern.h"

namespace luge::recorder {

std::optional<trace::Nanos> Watches::limit_of(FunctionId function, trace::NameId name) {
    const trace::Name described = describe(function, name);
    std::optional<trace::Nanos> lowest;
    for (size_t index = 0; index < watches_.size(); index++) {
        const auto& [glob, limit] = watches_[index];
        if (!name_matches(glob, described.text, described.symbol)) continue;
        lowest = std::min(lowest.value_or(limit), limit);
        std::scoped_lock lock(mutex_);
        matched_[index] = true;
    }
    return lowest;
}

trace::Name Watches::describe(FunctionId function, trace::NameId name) const {
    if (function == kPhaseFunction)
        return {.id = name, .kind = trace::Kind::kPhase, .text = labels_.text_of(name)};
    trace::Name described = functions_.description(function, name);
    if (described.text.empty())
        described.text =
            fmt::format("{}+{:#x}", functions_.module_of(function).description.name, described.address);
    return described;
}

std::vector<std::string> Watches::unmatched() const {
    std::scoped_lock lock(mutex_);
    std::vector<std::string> globs;
    for (size_t index = 0; index < watches_.size(); index++) {
        if (!matched_[index]) globs.push_back(watches_[index].glob);
    }
    return globs;
}

}  // namespace luge::recorder
