#include "recorder/kernel/multiplexing.h"

#include <algorithm>
#include <cmath>

namespace luge::recorder {
namespace {

// A turn lasts a tick of the kernel's, at most 10 ms. This has room for dozens.
constexpr double kMemoryNs = 500e6;

}  // namespace

void Multiplexing::update(uint64_t enabled_ns, uint64_t running_ns) {
    if (enabled_ns <= enabled_ns_ || running_ns < running_ns_) return;
    const auto passed_ns = static_cast<double>(enabled_ns - enabled_ns_);
    const double kept = std::exp(-passed_ns / kMemoryNs);
    recent_enabled_ns_ = kept * recent_enabled_ns_ + passed_ns;
    recent_running_ns_ = kept * recent_running_ns_ + static_cast<double>(running_ns - running_ns_);
    enabled_ns_ = enabled_ns;
    running_ns_ = running_ns;
}

double Multiplexing::coverage() const {
    return enabled_ns_ > 0
               ? std::min(static_cast<double>(running_ns_) / static_cast<double>(enabled_ns_), 1.0)
               : 1;
}

}  // namespace luge::recorder
