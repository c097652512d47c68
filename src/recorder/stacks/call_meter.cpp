#include "recorder/stacks/call_meter.h"

namespace luge::recorder {

void CallMeter::end_round() {
    batches_.clear();
    listed_.clear();
}

void CallMeter::grow(trace::NameId name) {
    tallies_.resize(name + 1024, {.threshold = lists_all_ ? 0 : kLongCallNs});
}

void CallMeter::list(std::optional<uint32_t> function, trace::NameId name, trace::Nanos duration,
                     trace::Nanos end) {
    listed_.push_back(
        {function, name, track_, duration, end, end - duration < waited_until_, tallies_[name].sums});
}

void CallMeter::end_batch(uint32_t function, trace::NameId name, trace::Nanos end) {
    batches_.push_back({function, name, take_unbatched(name), end - tallies_[name].first_end});
}

}  // namespace luge::recorder
