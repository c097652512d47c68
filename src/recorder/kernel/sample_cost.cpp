#include "recorder/kernel/sample_cost.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <chrono>

#include "channel/layout.h"
#include "recorder/kernel/perf_rings.h"
#include "support/error.h"

namespace luge::recorder {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int64_t kPeriodNs = 100'000;
constexpr size_t kSamples = 9;
constexpr auto kLongestTry = 20ms;

}  // namespace

// The thread reads the clock in a loop. Where a sample has arrived, the gap between the readings is its cost.
int64_t measure_sample_cost(uint32_t stack_bytes) try {
    const File event = sample_own_thread(kPeriodNs, stack_bytes);
    if (!event) return 0;
    // The kernel overwrites the records of a ring that is mapped read-only.
    const Mapping ring(event, 0, channel::kPageSize + 4 * size_t{stack_bytes}, PROT_READ, MAP_SHARED);
    const volatile auto& head = reinterpret_cast<const perf_event_mmap_page*>(ring.data())->data_head;
    std::vector<Clock::duration> gaps;
    gaps.reserve(kSamples);
    const Clock::time_point deadline = Clock::now() + kLongestTry;
    uint64_t seen = head;
    for (Clock::time_point earlier = Clock::now(), last = earlier;
         gaps.size() < kSamples && last < deadline;) {
        const bool has_arrived = std::exchange(seen, head) != seen;
        const Clock::time_point now = Clock::now();
        if (has_arrived) gaps.push_back(now - earlier);
        earlier = has_arrived ? now : last;
        last = now;
    }
    std::ranges::sort(gaps);
    return gaps.empty() ? 0 : std::min(std::chrono::nanoseconds(gaps[gaps.size() / 2]).count(), kPeriodNs);
} catch (const Error&) {
    return 0;
}

}  // namespace luge::recorder
