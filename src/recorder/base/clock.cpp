#include "recorder/base/clock.h"

#include <sys/rseq.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <x86intrin.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <vector>

namespace luge::recorder {
namespace {

constexpr int64_t kCalibrationNs = 300'000;
constexpr int64_t kLongestAdjustmentGapNs = 100'000'000;
// The line's error is corrected over as long as the recording has lasted, within these limits. The ranks on
// one host have recorders of their own, whose times should differ by less than a message takes.
constexpr double kShortestCatchUpNs = 2e7;
constexpr double kLongestCatchUpNs = 2e8;
constexpr double kLargestErrorNs = 1e9;
constexpr double kSteepestCorrection = 0.01;

// Costs beyond reading the clock, from the benchmark.
constexpr double kProbesCostNs = 4;
constexpr double kCountCostNs = 1.5;
constexpr int kSlowPathSystemCalls = 4;  // a call's two records each block and unblock signals

int64_t read_ns(clockid_t clock) {
    timespec now{};
    clock_gettime(clock, &now);
    return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

channel::Clock choose_source() {
    if (user_wants_monotonic_clock()) return channel::Clock::kMonotonic;
    // The kernel withdraws the counter from this list when it finds that cores disagree.
    std::ifstream sources("/sys/devices/system/clocksource/clocksource0/available_clocksource");
    for (std::string source; sources >> source;)
        if (source == "tsc") return channel::Clock::kTsc;
    return channel::Clock::kMonotonic;
}

// A boot has one monotonic clock, to which each time namespace adds an offset of its own.
std::string clock_id() {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    std::string clock;
    int64_t seconds = 0;
    int64_t nanoseconds = 0;
    std::ifstream("/proc/self/timens_offsets") >> clock >> seconds >> nanoseconds;
    return boot.empty() ? "" : boot + " " + std::to_string(seconds * 1'000'000'000 + nanoseconds);
}

// Some counters advance in jumps, such as 10 ns at a time. Finer times would store only rounding noise.
int64_t find_step(const std::vector<uint64_t>& intervals, double ticks_per_ns) {
    constexpr double kToleranceTicks = 1.5;
    for (int64_t step = 50; step >= 4; step--) {
        double step_ticks = static_cast<double>(step) * ticks_per_ns;
        auto fitting = std::ranges::count_if(intervals, [&](uint64_t interval) {
            // std::remainder would add a millisecond to every start.
            const double rounded_up = static_cast<double>(interval) + kToleranceTicks;
            const auto steps = static_cast<int64_t>(rounded_up / step_ticks);
            return rounded_up - static_cast<double>(steps) * step_ticks < 2 * kToleranceTicks;
        });
        if (static_cast<size_t>(fitting) * 10 >= intervals.size() * 9) return step;
    }
    return 1;
}

template <typename Action>
double cost_ns(Action action) {
    constexpr int kRepeats = 100;
    int64_t best = INT64_MAX;
    for (int attempt = 0; attempt < 5; attempt++) {
        int64_t start = read_ns(CLOCK_MONOTONIC);
        for (int i = 0; i < kRepeats; i++) action();
        best = std::min(best, read_ns(CLOCK_MONOTONIC) - start);
    }
    return static_cast<double>(best) / kRepeats;
}

}  // namespace

bool user_wants_monotonic_clock() {
    const char* wanted = std::getenv("LUGE_CLOCK");
    return wanted != nullptr && std::string_view(wanted) == "monotonic";
}

Clock::Clock() : source_(choose_source()), start_(read_both()), realtime_start_(read_ns(CLOCK_REALTIME)) {
    std::vector<uint64_t> intervals;
    for (unsigned sample = 0; read_ns(CLOCK_MONOTONIC) - start_.monotonic < kCalibrationNs || sample < 256;
         sample++) {
        uint64_t before = ticks();
        for (unsigned delay = sample % 256; delay > 0; delay--) asm volatile("");
        intervals.push_back(ticks() - before);
    }
    double rate = ticks_per_ns(read_both());
    if (source_ == channel::Clock::kTsc) line_.step_ns = find_step(intervals, rate);
    set_line(start_.ticks, 0, 1 / rate);
}

void Clock::describe(trace::Recording& recording) const {
    bool uses_counter = source_ == channel::Clock::kTsc;
    recording.realtime_start = realtime_start_;
    recording.monotonic_start = start_.monotonic;
    auto at_start = [this](clockid_t clock) {
        return read_ns(clock) - (read_ns(CLOCK_MONOTONIC) - start_.monotonic);
    };
    recording.boottime_start = at_start(CLOCK_BOOTTIME);
    recording.raw_start = at_start(CLOCK_MONOTONIC_RAW);
    recording.clock_id = clock_id();
    recording.clock = uses_counter ? "tsc" : "monotonic";
    recording.clock_step_ns = line_.step_ns;
    recording.counted_call_cost_ns = kCountCostNs;
    recording.timed_call_cost_ns = kProbesCostNs + 2 * cost_ns([this] { ticks(); });
    if (!uses_counter || __rseq_size == 0) {
        int calls = kSlowPathSystemCalls + (uses_counter ? 0 : 2);
        recording.timed_call_cost_ns += calls * cost_ns([] { syscall(SYS_rt_sigprocmask, 0, 0, 0, 8); });
    }
}

trace::Nanos Clock::advance() {
    trace::Nanos time = line_(ticks());
    _mm_lfence();  // what is read from the rings next must not be older than this
    if (time < next_adjustment_ && time > next_adjustment_ - 2 * kLongestAdjustmentGapNs) return time;

    Reading now = read_both();
    auto true_time = static_cast<double>(now.monotonic - start_.monotonic);
    auto line_time = static_cast<double>(line_(now.ticks));
    // After a suspend or a very long stop there is nothing to be continuous with.
    if (std::abs(true_time - line_time) > kLargestErrorNs) line_time = true_time;
    const double catch_up = std::clamp(true_time, kShortestCatchUpNs, kLongestCatchUpNs);
    double correction =
        std::clamp((true_time - line_time) / catch_up, -kSteepestCorrection, kSteepestCorrection);
    set_line(now.ticks, line_time, (1 + correction) / ticks_per_ns(now));
    line_.ahead_ns = std::llround(line_time - true_time);
    time = line_(now.ticks);
    next_adjustment_ = time + std::min(time, kLongestAdjustmentGapNs);
    return time;
}

uint64_t Clock::ticks() const {
    return source_ == channel::Clock::kTsc ? __rdtsc() : read_ns(CLOCK_MONOTONIC);
}

Clock::Reading Clock::read_both() const {
    Reading best{};
    uint64_t narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < 8; attempt++) {
        uint64_t before = ticks();
        int64_t monotonic = read_ns(CLOCK_MONOTONIC);
        uint64_t width = ticks() - before;
        if (width >= narrowest) continue;
        narrowest = width;
        best = {before + width / 2, monotonic};
    }
    return best;
}

double Clock::ticks_per_ns(const Reading& now) const {
    return static_cast<double>(now.ticks - start_.ticks) /
           static_cast<double>(now.monotonic - start_.monotonic);
}

void Clock::set_line(uint64_t ticks, double time, double ns_per_tick) {
    auto step = static_cast<double>(line_.step_ns);
    line_.origin = ticks << 16;
    line_.origin_steps = std::llround(time / step);
    line_.steps_per_tick = std::llround(std::ldexp(ns_per_tick / step, 48));
}

}  // namespace luge::recorder
