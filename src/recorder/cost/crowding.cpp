#include "recorder/cost/crowding.h"

#include <algorithm>

#include "support/parallel.h"

namespace luge::recorder {
namespace {

using trace::Nanos;

constexpr Nanos kIntervalNs = 40'000'000;
// A preemption is known only once it is over.
constexpr Nanos kLagNs = 20'000'000;
constexpr double kWeightOfAnInterval = 0.25;
constexpr double kLeastShare = 0.2;

}  // namespace

void Crowding::update(Threads threads, const OffCpu& off_cpu, Nanos now) {
    if (now < last_poll_ + kIntervalNs) return;
    last_poll_ = now;
    const Nanos end = now - kLagNs;
    const Nanos start = end - kIntervalNs;
    double wanted = 0;
    double got = 0;
    for (const TracedThread* thread : threads) {
        if (thread->track.time() <= std::max<Nanos>(start, 0)) continue;
        wanted++;
        got += 1 - static_cast<double>(off_cpu.preempted_within(thread->track.description().id, start, end)) /
                       kIntervalNs;
    }
    if (wanted == 0) return;
    const double share = got / std::min(wanted, static_cast<double>(usable_cores()));
    share_ += kWeightOfAnInterval * (std::clamp(share, kLeastShare, 1.0) - share_);
}

}  // namespace luge::recorder
