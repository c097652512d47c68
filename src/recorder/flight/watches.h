// The conditions of `--snapshot-if`: which functions and phases are watched, and how long a call of each may
// take.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "recorder/drain/label_table.h"
#include "recorder/modules/function_table.h"

namespace luge::recorder {

struct Watch {
    std::string glob;
    trace::Nanos limit = 0;
};

// Safe from any thread.
class Watches {
public:
    Watches(std::vector<Watch> watches, FunctionTable& functions, const LabelTable& labels)
        : watches_(std::move(watches)), functions_(functions), labels_(labels), matched_(watches_.size()) {}

    bool empty() const { return watches_.empty(); }
    // The lowest limit of the watches that match the function, if any does.
    std::optional<trace::Nanos> limit_of(FunctionId function, trace::NameId name);
    // Has the text that reading commands show.
    trace::Name describe(FunctionId function, trace::NameId name) const;
    // The globs that limit_of() has never matched.
    std::vector<std::string> unmatched() const;

private:
    const std::vector<Watch> watches_;
    FunctionTable& functions_;
    const LabelTable& labels_;
    mutable std::mutex mutex_;
    std::vector<bool> matched_;
};

}  // namespace luge::recorder
