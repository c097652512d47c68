#include "recorder/polling/pace.h"

#include <sched.h>

#include <algorithm>
#include <ctime>

namespace luge::recorder {
namespace {

constexpr int64_t kMs = 1'000'000;

constexpr int64_t kFirstPeriod = kMs / 2;
constexpr int64_t kFirstPeriodOfWaits = 2 * kMs;
constexpr int64_t kLongestPeriod = 10 * kMs;
// After this time the period grows with the run, so each doubling of its length adds as many samples.
constexpr int64_t kTimeAtFullRate = 4000 * kMs;

// The shares of one core that the poller's own thread may take.
constexpr double kOwnShare = 0.15, kOwnShareForWaits = 0.04, kOwnShareAtWantedRate = 0.5;
// A stop that costs more than this lowers the rate no further, since a profile needs samples.
constexpr double kHighestStopCostNs = 70'000;

int64_t own_cpu_time() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 * kMs + time.tv_nsec;
}

// The scheduler tends to wake a thread where it last ran, so moving it once is enough.
void move_to_another_core() {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2) return;
    cpu_set_t others = allowed;
    CPU_CLR(sched_getcpu(), &others);
    sched_setaffinity(0, sizeof others, &others);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

void blend(double& average, int64_t value) { average += (static_cast<double>(value) - average) / 32; }

}  // namespace

Pace::Pace(int64_t wanted_period_ns, double slowdown, int64_t start)
    : wanted_period_(wanted_period_ns),
      slowdown_(slowdown),
      start_(start),
      period_(wanted_period_ns > 0 ? wanted_period_ns : kFirstPeriod),
      random_(start) {}

void Pace::note_stop(int64_t cost_ns) {
    // The odd stop that lasts because the poller was preempted says nothing of the next.
    blend(stop_cost_, std::min(cost_ns, kMs / 5));
}

int64_t Pace::next_round(int64_t now, bool interrupts, int64_t last_activity) {
    if (shared_in_a_row_ >= 3 && now >= next_move_) {
        move_to_another_core();
        shared_in_a_row_ = 0;
        next_move_ = now + 20 * kMs;
    }
    const int64_t own_cpu = own_cpu_time();
    // The cap keeps one slow round, such as one that read a large program, from lowering the rate. Rounds
    // that are always slow, as with thousands of threads, still do.
    blend(round_cost_, std::min(own_cpu - own_cpu_, 4 * period_));
    own_cpu_ = own_cpu;

    double own_share = interrupts ? kOwnShare : kOwnShareForWaits;
    if (wanted_period_ > 0) {
        period_ = wanted_period_;
        own_share = kOwnShareAtWantedRate;
    } else {
        const double age = std::max(1.0, static_cast<double>(now - start_) / kTimeAtFullRate);
        const auto for_slowdown = static_cast<int64_t>(std::min(stop_cost_, kHighestStopCostNs) / slowdown_);
        const int64_t first = interrupts ? std::max(for_slowdown, kFirstPeriod) : kFirstPeriodOfWaits;
        period_ = std::min(static_cast<int64_t>(static_cast<double>(first) * age), kLongestPeriod);
    }
    period_ = std::max(period_, static_cast<int64_t>(round_cost_ / own_share));

    // Among threads that come and go, polls are unbiased only as a Poisson process. A starved poller gets no
    // second poll during a thread's time slice, which favours what follows a wait unless even a first one is
    // rare.
    const bool has_changes = now - last_change_ < std::max(16 * period_, 50 * kMs);
    if (has_changes)
        period_ = std::max(period_, std::min(static_cast<int64_t>(2 * lateness_), kLongestPeriod));

    // Without such changes, nearly even intervals are unbiased too, and give smaller errors.
    const int64_t mean = std::max(period_, sleepers_interval(now - last_activity, 0));
    const double factor = has_changes && mean == period_
                              ? std::min(std::exponential_distribution()(random_), 6.0)
                              : std::uniform_real_distribution(0.5, 1.5)(random_);
    return now + static_cast<int64_t>(static_cast<double>(mean) * factor);
}

void Pace::note_lateness(int64_t late_ns) { blend(lateness_, std::min(late_ns, kLongestPeriod)); }

int64_t Pace::sleepers_interval(int64_t slept_ns, size_t threads) {
    const auto count = static_cast<int64_t>(threads);
    // With thousands of threads, polls of sleepers must thin out sooner, to leave time for the others.
    return std::min(slept_ns / std::max<int64_t>(32 - count / 32, 2), std::max(10 * kMs, count * kMs / 2));
}

int64_t Pace::report_interval(size_t threads) {
    return std::max(60 * kMs, static_cast<int64_t>(threads) * kMs);
}

}  // namespace luge::recorder
