#include "recorder/cost/overdue_choices.h"

#include <algorithm>

namespace luge::recorder {
namespace {

using channel::Counter;

// A countdown is overdue if, at the present rate of calls, it would last this long and this many intervals.
constexpr double kOverdueNs = 20e6;
constexpr double kOverdueIntervals = 8;
// A restart costs some tens of chosen calls.
constexpr size_t kMostRestartsInAPoll = 4;

struct Overdue {
    bool is_last_counted;  // so the thread is likely to be spending its time there
    double wait_ns;
    Counter* counter;
};

}  // namespace

OverdueChoices::Poll OverdueChoices::poll(Threads threads, std::span<const double> intervals_ns,
                                          trace::Nanos elapsed) {
    Poll poll{std::vector<uint64_t>(intervals_ns.size()), std::vector<uint32_t>(intervals_ns.size())};
    std::vector<Overdue> overdue;
    auto seen_before = std::exchange(seen_calls_, {});
    for (const TracedThread* thread : threads) {
        const std::span<Counter> counters = thread->counts.counters();
        if (counters.empty()) continue;
        std::vector<uint64_t>& seen = seen_calls_[thread->track.description().id] =
            std::move(seen_before[thread->track.description().id]);
        seen.resize(counters.size());
        poll.counters += counters.size();
        const uint32_t last_counter = thread->counts.last_counted().counter_plus_one - 1;
        for (size_t counter = 0; counter < counters.size(); counter++) {
            const uint64_t total = counters[counter].calls();
            const uint64_t calls = total - std::exchange(seen[counter], total);
            // No thread makes a call in each nanosecond, so then the program has overwritten the counter.
            if (calls == 0 || calls > static_cast<uint64_t>(elapsed)) continue;
            poll.calls[counter] += calls;
            poll.threads[counter]++;
            const double wait_ns = counters[counter].tally.load(std::memory_order_relaxed).yet_to_count() *
                                   static_cast<double>(elapsed) / static_cast<double>(calls);
            if (wait_ns > std::max(kOverdueNs, kOverdueIntervals * intervals_ns[counter]))
                overdue.push_back({counter == last_counter, wait_ns, &counters[counter]});
        }
    }
    std::ranges::sort(overdue, std::greater(),
                      [](const Overdue& one) { return std::pair(one.is_last_counted, one.wait_ns); });
    // The thread's own decrement may undo this, which the next poll then repeats.
    for (const Overdue& one : std::span(overdue).first(std::min(overdue.size(), kMostRestartsInAPoll)))
        one.counter->restart();
    return poll;
}

}  // namespace luge::recorder
