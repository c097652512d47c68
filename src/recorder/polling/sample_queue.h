// What the poller's thread hands to the recorder's.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "recorder/base/stack_sample.h"

namespace luge::recorder {

class SampleQueue {
public:
    // If the recorder falls behind, new samples first lose their stacks, and then are dropped.
    void add(StackSample sample) {
        constexpr size_t kMostStackBytes = 64 << 20, kMostSamples = 100'000;
        const std::scoped_lock lock(mutex_);
        if (samples_.size() >= kMostSamples) return;
        if (stack_bytes_ >= kMostStackBytes) std::string().swap(sample.stack);
        stack_bytes_ += sample.stack.size();
        samples_.push_back(std::move(sample));
    }

    void take(std::vector<StackSample>& samples) {
        std::vector<StackSample> taken;
        {
            const std::scoped_lock lock(mutex_);
            taken.swap(samples_);
            stack_bytes_ = 0;
        }
        samples.insert(samples.end(), std::move_iterator(taken.begin()), std::move_iterator(taken.end()));
    }

    // Only the first refusal is kept. Call this from the poller's thread.
    bool wants_refusal() const { return !has_refused_; }
    void refuse(std::string reason) {
        const std::scoped_lock lock(mutex_);
        if (!std::exchange(has_refused_, true)) refusal_ = std::move(reason);
    }

    std::optional<std::string> take_refusal() {
        const std::scoped_lock lock(mutex_);
        return std::exchange(refusal_, std::nullopt);
    }

private:
    std::mutex mutex_;
    std::vector<StackSample> samples_;
    size_t stack_bytes_ = 0;
    bool has_refused_ = false;
    std::optional<std::string> refusal_;
};

}  // namespace luge::recorder
