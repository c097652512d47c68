// The values that calls carry: arguments, results, and the annotations of phases.
#pragma once

#include <functional>

#include "trace/arguments.h"
#include "trace/block_reader.h"

namespace luge::analysis {

// Identifies a call in whichever block one of its spans lies.
struct CallKey {
    trace::Nanos start = 0;
    trace::NameId name = 0;
    trace::StackKey stack;

    static CallKey of(const trace::Block& block, const trace::Span& span) {
        return {span.start, span.name, trace::StackKey::of(block, span.stack)};
    }
    auto operator<=>(const CallKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

// Reads the program's blocks on all cores, and visits the values one at a time, in no order. `is_wanted`
// takes a value's call and its key, and may run on several threads at once.
void for_each_value(const trace::Trace& trace,
                    const std::function<bool(const CallKey&, std::string_view key)>& is_wanted,
                    const std::function<void(const CallKey&, const trace::Argument&)>& visit);

// Throws an Error that lists the keys which the trace has.
[[noreturn]] void refuse_unknown_key(const trace::Trace& trace, std::string_view option,
                                     const std::string& key);

}  // namespace luge::analysis
