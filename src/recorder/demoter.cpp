#include "recorder/demoter.h"

#include <algorithm>

namespace luge::recorder {
namespace {

// A call in flight loses its time when its function is demoted. One that has run this long explains the run,
// so its function stays timed until that has cost this share of the time so far.
constexpr trace::Nanos kLongCallNs = 1'000'000;
constexpr double kBearableCost = 0.02;

}  // namespace

void Demoter::consider(std::vector<FunctionId> hot, std::span<const std::unique_ptr<ThreadDrain>> threads,
                       trace::Nanos now) {
    std::erase_if(hot,
                  [this](FunctionId function) { return functions_.planned(function).demote.count == 0; });
    if (hot.empty()) return;
    std::unordered_map<FunctionId, bool> in_long_call;
    for (FunctionId function : hot) {
        hot_windows_[function]++;
        in_long_call[function] = false;
    }
    for (const std::unique_ptr<ThreadDrain>& thread : threads) {
        StackBuilder* builder = thread->builder();
        if (builder == nullptr) continue;
        std::span<const trace::Frame> frames = builder->writer().frames();
        for (size_t depth = 0; depth < frames.size() && frames[depth].start < thread->time() - kLongCallNs;
             depth++)
            if (auto found = in_long_call.find(builder->calls()[depth].function); found != in_long_call.end())
                found->second = true;
    }

    const size_t before = functions_.counted_names().size();
    for (FunctionId function : hot) {
        const size_t place = functions_.counted_names().size();
        const double cost =
            static_cast<double>(hot_windows_[function] * Heat::kWindowCalls) * timed_call_cost_ns_;
        if (place == channel::kMaxDemoted || functions_.is_demoted(function) ||
            (in_long_call[function] && cost < kBearableCost * static_cast<double>(now)))
            continue;
        functions_.demote(function);
        control_.demoted[place] = function;
    }
    if (functions_.counted_names().size() == before) return;
    control_.demoted_count.store(functions_.counted_names().size(), std::memory_order_release);
    for (const std::unique_ptr<ThreadDrain>& thread : threads) thread->drop_demoted_frames();
}

}  // namespace luge::recorder
