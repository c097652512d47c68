// Finds the values that slow calls have and typical ones mostly lack.
#pragma once

#include "analysis/why/call_picker.h"

namespace luge::analysis {

struct CommonValue {
    trace::Argument value;
    bool is_lower_bound = false;  // the calls have this number or a greater one
    double slow_share = 0;
    double other_share = 0;
};

class PickedValues {
public:
    PickedValues(const trace::Trace& trace, std::span<const PickedCall> calls);

    std::span<const trace::Argument> of(const PickedCall& call) const;
    // Leaves out what chance could explain. The most telling come first.
    std::vector<CommonValue> common_to_slower_than(Nanos bar) const;

private:
    CallKey key_of(const PickedCall& call) const;

    const trace::Trace& trace_;
    std::span<const PickedCall> calls_;
    std::map<CallKey, std::vector<trace::Argument>> values_;
};

}  // namespace luge::analysis
