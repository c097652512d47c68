// Notices functions that are called often and return quickly. Each draining worker has its own.
//
// It also notices slow calls of watched functions, at no cost to the others: a watched function's window is
// always one call short of full, so each of its calls takes the path that a full window takes anyway.
#pragma once

#include <utility>
#include <vector>

#include "trace/model.h"

namespace luge::recorder {

class Watches;

// Stands for a phase where a function's id is due.
inline constexpr uint32_t kPhaseFunction = UINT32_MAX;

struct WatchedCall {
    uint32_t function;
    trace::NameId name;
    trace::TrackId track;
    trace::Nanos duration;
    trace::Nanos end;
};

struct HotWindow {
    uint32_t function;
    uint32_t calls;
    trace::Nanos length;
};

class Heat {
public:
    // A function is hot and tiny if this many calls come within kLongestWindowNs and average under
    // a microsecond; or, where probes are slow, under this many times their cost.
    static constexpr uint32_t kWindowCalls = 10'000;
    // In a hurry, this many are enough, at the same rate.
    static constexpr uint32_t kHurriedWindowCalls = 2'000;
    static constexpr double kTinyCosts = 30;
    static constexpr trace::Nanos kLongestWindowNs = 10'000'000'000;

    static constexpr trace::Nanos kLongCallNs = 200'000;

    // A tallying one has no windows, and adds up until take_tally().
    explicit Heat(double timed_call_cost_ns, Watches* watches = nullptr, bool tallies = false);

    void set_hurry(bool hurries) { window_calls_ = hurries ? kHurriedWindowCalls : kWindowCalls; }

    // The track of the calls that follow.
    void set_track(trace::TrackId track) {
        track_ = track;
        waited_until_ = INT64_MIN;
    }
    // The thread has waited for Luge, which makes no call long.
    void note_wait(trace::Nanos end) { waited_until_ = end; }

    void add_call(uint32_t function, trace::NameId name, trace::Nanos duration, trace::Nanos end) {
        if (name >= windows_.size()) [[unlikely]]
            grow(name);
        Window& window = windows_[name];
        window.total += duration;
        if (duration >= kLongCallNs) [[unlikely]]
            add_long_call({function, name, track_, duration, end});
        if (window.calls++ == 0) window.start = end;
        if (window.calls >= window_calls_) [[unlikely]]
            end_window(function, name, end);
    }

    // A phase may be watched, and is never demoted.
    void add_phase(trace::NameId name, trace::Nanos duration, trace::Nanos end) {
        if (watches_ != nullptr) add_call(kPhaseFunction, name, duration, end);
    }

    // The calls of an unwatched name since the last time, and their total duration.
    std::pair<uint32_t, trace::Nanos> take_tally(trace::NameId name) {
        if (name >= windows_.size() || windows_[name].role != Role::kPlain) return {};
        return {std::exchange(windows_[name].calls, 0), std::exchange(windows_[name].total, 0)};
    }
    // A function is listed once for each such window.
    std::vector<HotWindow> take_hot() { return std::exchange(hot_, {}); }
    // Of functions whose other calls have been tiny.
    std::vector<WatchedCall> take_long() { return std::exchange(long_, {}); }
    std::vector<WatchedCall> take_slow() { return std::exchange(slow_, {}); }

private:
    enum class Role : uint8_t { kPlain, kWatched, kUndecided };

    struct Window {
        uint32_t calls = 0;
        Role role = Role::kPlain;
        bool was_hot = false;
        trace::Nanos total = 0;
        trace::Nanos start = 0;
    };

    void grow(trace::NameId name);
    void add_long_call(const WatchedCall& call);
    void end_window(uint32_t function, trace::NameId name, trace::Nanos end);

    uint32_t window_calls_ = kWindowCalls;
    trace::Nanos tiny_ns_;
    Watches* watches_;
    bool tallies_;
    trace::TrackId track_ = 0;
    std::vector<Window> windows_;
    std::vector<HotWindow> hot_;
    std::vector<WatchedCall> long_;
    trace::Nanos waited_until_ = INT64_MIN;
    std::vector<trace::Nanos> limits_;  // by name, for the watched ones
    std::vector<WatchedCall> slow_;
};

}  // namespace luge::recorder
