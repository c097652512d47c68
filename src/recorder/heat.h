// Notices functions that are called often and return quickly. Each draining worker has its own.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "trace/model.h"

namespace luge::recorder {

class Heat {
public:
    // A function is hot and tiny if this many calls come within kLongestWindowNs and average under
    // a microsecond; or, where probes are slow, under this many times their cost.
    static constexpr uint32_t kWindowCalls = 10'000;
    static constexpr double kTinyCosts = 30;
    static constexpr trace::Nanos kLongestWindowNs = 10'000'000'000;

    explicit Heat(double timed_call_cost_ns)
        : tiny_ns_(
              std::max<trace::Nanos>(1'000, static_cast<trace::Nanos>(kTinyCosts * timed_call_cost_ns))) {}

    void add_call(uint32_t function, trace::NameId name, trace::Nanos duration, trace::Nanos end) {
        if (name >= windows_.size()) [[unlikely]]
            windows_.resize(name + 1024);
        Window& window = windows_[name];
        window.total += duration;
        if (window.calls++ == 0) window.start = end;
        if (window.calls < kWindowCalls) [[likely]]
            return;
        if (window.total < kWindowCalls * tiny_ns_ && end - window.start < kLongestWindowNs)
            hot_.push_back(function);
        window = {};
    }

    // A function is listed once for each such window.
    std::vector<uint32_t> take_hot() { return std::exchange(hot_, {}); }

private:
    struct Window {
        uint32_t calls = 0;
        trace::Nanos total = 0;
        trace::Nanos start = 0;
    };

    trace::Nanos tiny_ns_;
    std::vector<Window> windows_;
    std::vector<uint32_t> hot_;
};

}  // namespace luge::recorder
