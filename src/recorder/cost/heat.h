// Notices functions that are called often and return quickly. Each draining worker has its own.
//
// It also lists the chosen calls of demoted functions and the slow calls of watched ones, at no cost to the
// others: such a function's window is always one call short of full, so each of its calls takes the path that
// a full window takes anyway.
#pragma once

#include <span>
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

class Heat {
public:
    // A function is hot and tiny if this many calls come within kLongestWindowNs and average under tiny_ns().
    // Demoting it costs about as much as timing them with cold caches.
    static constexpr uint32_t kWindowCalls = 250;
    static constexpr trace::Nanos kLongestWindowNs = 250'000'000;

    static constexpr trace::Nanos kLongCallNs = 200'000;

    // A tallying one has no windows, and adds up until take_tally().
    explicit Heat(double timed_call_cost_ns, Watches* watches = nullptr, bool tallies = false);

    // A microsecond; or, where probes are slow, many times their cost.
    static trace::Nanos tiny_ns(double timed_call_cost_ns);

    // From now on, the calls of that name are chosen calls.
    void note_demotion(trace::NameId name);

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
        if (window.calls >= kWindowCalls) [[unlikely]]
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
    // These three hold what has been found since forget_findings().
    // A function is listed once for each such window.
    std::span<const uint32_t> hot() const { return hot_; }
    // Of functions whose other calls have been tiny.
    std::span<const WatchedCall> long_calls() const { return long_; }
    std::span<const WatchedCall> chosen_calls() const { return chosen_; }
    void forget_findings();
    std::vector<WatchedCall> take_slow() { return std::exchange(slow_, {}); }

private:
    enum class Role : uint8_t { kPlain, kDemoted, kWatched, kUndecided };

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

    trace::Nanos tiny_ns_;
    Watches* watches_;
    bool tallies_;
    trace::TrackId track_ = 0;
    std::vector<Window> windows_;
    std::vector<uint32_t> hot_;
    std::vector<WatchedCall> chosen_;
    std::vector<WatchedCall> long_;
    trace::Nanos waited_until_ = INT64_MIN;
    std::vector<trace::Nanos> limits_;  // by name, for the watched ones
    std::vector<WatchedCall> slow_;
};

}  // namespace luge::recorder
