// The conditions of `--snapshot-if`: how long a call of some functions and phases may take.
#pragma once

#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "recorder/processes/label_table.h"
#include "recorder/stacks/call_meter.h"

namespace luge::recorder {

struct Trigger {
    std::string glob;
    trace::Nanos limit = 0;
};

class Triggers {
public:
    Triggers(std::vector<Trigger> triggers, FunctionTable& functions, const LabelTable& labels)
        : triggers_(std::move(triggers)),
          functions_(functions),
          labels_(labels),
          matched_(triggers_.size()) {}

    bool empty() const { return triggers_.empty(); }
    // This round's calls that took longer than their limits. The meters list all calls of a name until this
    // function has seen it, and has given it a threshold.
    std::vector<CallMeter::Call> find_slow_calls(std::span<CallMeter> meters);
    // The names that a trigger matches, and that therefore have to stay timed.
    const std::unordered_set<trace::NameId>& matched_names() const { return matched_names_; }
    // The call's name, with the text that reading commands show.
    trace::Name describe(const CallMeter::Call& call) const;
    // The globs that have matched no call.
    std::vector<std::string> unmatched() const;

private:
    std::optional<trace::Nanos> lowest_limit_for(const CallMeter::Call& call);

    const std::vector<Trigger> triggers_;
    FunctionTable& functions_;
    const LabelTable& labels_;
    std::vector<bool> matched_;
    std::unordered_set<trace::NameId> matched_names_;
    std::unordered_map<trace::NameId, std::optional<trace::Nanos>> limits_;  // of all names seen so far
};

}  // namespace luge::recorder
