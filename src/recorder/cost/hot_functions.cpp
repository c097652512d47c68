#include "recorder/cost/hot_functions.h"

#include <algorithm>

namespace luge::recorder {
namespace {

constexpr trace::Nanos kLongestHotBatchNs = 250'000'000;
// A long call counts as this many tiny ones, so that neither a preemption nor a garbage collection keeps a
// function from being tiny.
constexpr trace::Nanos kTiniesInALongCall = 32;
constexpr uint32_t kLeastCallsToTell = 100;

}  // namespace

trace::Nanos HotFunctions::tiny_ns(double timed_call_cost_ns) {
    constexpr double kTinyCosts = 30;
    return std::max<trace::Nanos>(1'000, static_cast<trace::Nanos>(kTinyCosts * timed_call_cost_ns));
}

bool HotFunctions::is_tiny(const CallMeter::Sums& sums) const {
    return sums.short_ns + std::min(sums.long_ns, sums.long_calls * kTiniesInALongCall * tiny_ns_) <
           sums.calls * tiny_ns_;
}

bool HotFunctions::judge(const CallMeter::Batch& batch) {
    const bool is_hot = is_tiny(batch.sums) && batch.span_ns < kLongestHotBatchNs;
    if (is_hot)
        hot_.insert(batch.name);
    else
        hot_.erase(batch.name);
    return is_hot;
}

bool HotFunctions::is_usually_tiny(const CallMeter::Call& call) const {
    return hot_.contains(call.name) || (call.earlier.calls >= kLeastCallsToTell && is_tiny(call.earlier));
}

}  // namespace luge::recorder
