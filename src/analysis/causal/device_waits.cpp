#include "analysis/causal/device_waits.h"

#include "trace/device.h"

namespace luge::analysis::causal {
namespace {

// An operation may end during a shorter call by chance.
constexpr Nanos kLeastWaitNs = 20'000;
constexpr size_t kMostLaunches = 1 << 20;

}  // namespace

void DeviceWaits::add(const Call& call) {
    const trace::TrackInfo& track = found_.trace.tracks[call.track];
    const std::optional<int64_t> correlation = number_in(call, trace::kCorrelationKey);
    const Launch launch{track.process, correlation.value_or(0)};
    if (track.type == trace::Track::Type::kQueue) return add_operation(call, launch);
    if (launches_.size() == kMostLaunches) launches_.erase(launches_.begin());
    if (correlation) launches_[launch] = {call.track, call.start};
    if (call.duration() < kLeastWaitNs) return;
    // A call waits for the last operation that ends during it, if it returns soon after that.
    found_.settle_at(call.end, [this, process = track.process,
                                wait = Wait{call.track, call.start, call.end, Via::kKernel}] {
        const auto done = last_done_.find(process);
        if (done != last_done_.end() && done->second.time - wait.from >= kLeastWaitNs)
            found_.add(wait, {&done->second, 1});
    });
}

void DeviceWaits::add_operation(const Call& call, const Launch& launch) {
    const auto [idle_since, is_first] = idle_since_.try_emplace(call.track, call.start);
    Wait wait{call.track, std::min(std::exchange(idle_since->second, call.end), call.start), call.start,
              Via::kUnknown};
    if (const auto host = launches_.extract(launch)) {
        wait.via = Via::kLaunch;
        if (is_first) wait.from = std::min(wait.from, host.mapped().time);
        found_.add(wait, {&host.mapped(), 1});
    } else {
        found_.add(wait);
    }
    found_.settle_at(call.end, [this, process = launch.first, done = Point{call.track, call.end}] {
        last_done_[process] = done;
    });
}

}  // namespace luge::analysis::causal
