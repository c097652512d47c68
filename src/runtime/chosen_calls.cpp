// Each call has one chance in 2^shift of being chosen, independently of all others, which a countdown with a
// geometric distribution brings about. The shift is settled before the call begins. So the call's duration
// cannot affect the choice, no pattern in the calls can alias with the choice, and 2^shift is an unbiased
// weight.
//
// The thread steers the shift itself, towards the interval that the recorder wants between chosen calls. A
// burst of calls thus costs only its logarithm, however late the recorder is.
#include "runtime/chosen_calls.h"

#include <algorithm>
#include <bit>

#include "runtime/connection.h"
#include "runtime/x86_64/machine.h"

namespace luge::runtime {
namespace {

using channel::ChosenCall;
using channel::Counter;
using channel::Probe;

constexpr auto kRelaxed = std::memory_order_relaxed;

// A counter's rarity is its shift in finer steps, so that one lucky draw moves it little.
constexpr int kStepsPerShift = 8;
constexpr int kMostRarity = ChosenCall::kMostShift * kStepsPerShift;
// The rarity rises so slowly that four calls are chosen for each doubling. Otherwise a short burst would be
// estimated from one or two.
constexpr int kMostRise = 2;
constexpr uint32_t kTimeMask = (1 << 24) - 1;  // of Counter::last_choice

// SplitMix64.
uint32_t next_random(uint64_t& state, uint64_t entropy) {
    uint64_t bits = state += 0x9e3779b97f4a7c15 + entropy;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (bits ^ bits >> 31) >> 32;
}

// The logarithm of a number that is not 0, with 24 bits after the point. Each squaring gives one bit.
uint64_t log2_of(uint32_t number) {
    uint64_t logarithm = 31 - std::countl_zero(number);
    uint64_t mantissa = uint64_t{number} << (31 - logarithm);
    for (int bit = 0; bit < 24; bit++) {
        mantissa = mantissa * mantissa >> 31;
        const uint64_t carry = mantissa >> 32;
        logarithm = logarithm << 1 | carry;
        mantissa >>= carry;
    }
    return logarithm;
}

// How many calls fail, each with one chance in n = 2^shift, before one is chosen: log(U) / log(1 - 1/n) for a
// uniform U. The divisor's reciprocal is -(n - 1/2 - 1/12n), near enough.
int32_t draw_countdown(uint32_t shift, uint32_t random) {
    constexpr uint64_t kLn2 = 45426;  // with 16 bits after the point
    const uint64_t exponential = ((uint64_t{32} << 24) - log2_of(random | 1)) * kLn2 >> 16;
    const uint64_t mean = (uint64_t{1024} << shift) - 512 - (96 >> shift);  // with 10 bits after the point
    return static_cast<int32_t>(std::min<uint64_t>(exponential * mean >> 34, Counter::kLongestCountdown));
}

// Starts a new countdown without changing the count. The present call is chosen and not counted, so its
// decrement is taken back, but no other: a signal handler may have counted calls since.
void grant(Counter& counter, int32_t countdown) {
    auto before = std::bit_cast<uint64_t>(counter.tally.load(kRelaxed));
    uint32_t calls = 0;
    Counter::Tally after{};
    do {
        const auto tally = std::bit_cast<Counter::Tally>(before);
        calls = tally.granted - tally.left() - 1;
        after = {static_cast<uint32_t>(countdown), calls + countdown};
    } while (!compare_and_swap_in_thread(&counter.tally, before, std::bit_cast<uint64_t>(after)));
    counter.rough_calls.store(counter.widen(calls) >> Counter::kRoughShift, kRelaxed);
}

// Returns the shift by which the present call was chosen.
uint32_t draw_next(Counter& counter, uint32_t interval, uint32_t first_shift, uint64_t& random_state) {
    const bool restarts = counter.tally.load(kRelaxed).restarts();
    const int rarity = restarts ? 0 : std::min<int>(counter.rarity, kMostRarity);
    int next = 0;
    uint64_t ticks = 0;
    if (interval != 0) {
        ticks = launcher.read_clock();
        const uint32_t now = ticks >> channel::kCoarseTickShift & kTimeMask;
        const uint32_t elapsed = ((now | 1) - counter.last_choice) & kTimeMask;
        const int doublings_too_soon = std::countl_zero(elapsed) - std::countl_zero(interval);
        next = std::clamp(rarity + std::min(doublings_too_soon, kMostRise), 0, kMostRarity);
        if (counter.last_choice == 0 && !restarts)
            next = std::min<int>(static_cast<int>(first_shift) * kStepsPerShift, kMostRarity);
        counter.last_choice = now | 1;  // 0 is for a counter that is new
    }
    counter.rarity = next;
    const uint32_t shift = next / kStepsPerShift;
    grant(counter, shift == 0 ? 0 : draw_countdown(shift, next_random(random_state, ticks)));
    return rarity / kStepsPerShift;
}

// Fetches the cache lines that the call's records will be written to. The recorder's core read them last, and
// the probes would otherwise wait for them after reading the clock, which would lengthen the call. A signal
// handler may go on to the next segment, or fork, but what was read before stays mapped.
void warm_ring(const ThreadSlot& slot) {
    const std::atomic<channel::Position>* position = slot.position;
    const uint8_t* segment = slot.segment;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (position == nullptr || segment == nullptr) return;
    const size_t offset = position->load(kRelaxed).offset;
    fetch_for_writing(position);
    if (offset == 0 || segment != slot.segment) return;
    fetch_for_writing(segment + offset);
    fetch_for_writing(segment + std::min(offset + sizeof(channel::Record), channel::kSegmentSize - 1));
}

}  // namespace

__thread std::atomic<uintptr_t> luge_chosen_call;

uint32_t choose_call(int32_t payload, uintptr_t stack) {
    const channel::Control& control = *launcher.control;
    ThreadSlot& slot = *luge_thread_slots[0];
    ChosenCalls& chosen = slot.chosen;
    const uint32_t counter = (payload < 0 ? -payload : payload) - 1;
    uint32_t shift = 0;
    // A pause may have taken `slot.counters` away since the decrement, and a fork in a handler the whole
    // buffer.
    if (payload > 0 && slot.position != nullptr) {
        auto* counters = reinterpret_cast<Counter*>(slot.buffer + channel::kCountersStart);
        shift = draw_next(counters[counter], control.choice_intervals[counter].load(kRelaxed),
                          control.first_shifts[counter].load(kRelaxed), chosen.random_state);
    }

    // A call that cannot be timed gets an entry record with the function's id, which the recorder counts.
    const uint32_t depth = chosen.depth.load(kRelaxed);
    if (slot.position == nullptr || slot.is_paused || depth >= ChosenCalls::kMost)
        return control.demoted[counter];
    // A signal handler may use the same element until the depth is raised, and reads it afterwards. So it is
    // stored both before and after.
    chosen.stacks[depth].store(stack, std::memory_order_release);
    chosen.depth.store(depth + 1, std::memory_order_release);
    chosen.stacks[depth].store(stack, std::memory_order_release);
    luge_chosen_call.store(stack, std::memory_order_release);
    if (shift > 0) warm_ring(slot);
    return ChosenCall{counter, shift}.payload();
}

void end_chosen_calls(uintptr_t lowest, uintptr_t highest) {
    ChosenCalls& chosen = own_slot(0)->chosen;
    uint32_t depth = chosen.depth.load(kRelaxed);
    while (depth > 0 && chosen.stacks[depth - 1].load(kRelaxed) - lowest <= highest - lowest)
        chosen.depth.store(--depth, std::memory_order_release);
    luge_chosen_call.store(depth == 0 ? 0 : chosen.stacks[depth - 1].load(kRelaxed),
                           std::memory_order_release);
}

// Only a jump up the stack is known to leave the calls above it as they were. Any other jump may go to
// another stack, and the calls on this one may go on in another thread.
void follow_chosen_calls(Probe probe, uintptr_t stack, uint32_t payload) {
    if (probe == Probe::kEnter || luge_chosen_call.load(kRelaxed) == 0) return;
    uintptr_t& left_stack = luge_thread_slots[0]->chosen.left_stack;
    if (probe == Probe::kLeave)
        left_stack =
            static_cast<channel::Leaving>(payload) == channel::Leaving::kForGood ? stack : UINTPTR_MAX;
    else if (probe != Probe::kLand)
        end_chosen_calls(stack, stack);
    else if (left_stack <= stack)
        end_chosen_calls(left_stack, stack);
    else
        end_chosen_calls(0, UINTPTR_MAX);
}

}  // namespace luge::runtime
