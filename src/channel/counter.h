// What one thread has for one demoted function: how often it was called, and when to choose a call.
//
// A second write to memory in each call would slow real programs by up to a tenth. So one decrement does
// both: the count is what has been granted to the countdown, less what is left of that.
#pragma once

#include <atomic>
#include <cstdint>

namespace luge::channel {

// A counter starts as zeros, with which the next call is chosen.
struct Counter {
    // The countdown is a signed number of 24 bits, extended to 32. The recorder may store kRestart in its top
    // byte, which makes it negative to counting code. If that store is lost, no count is.
    static constexpr int32_t kLongestCountdown = (1 << 23) - 1;
    static constexpr uint8_t kRestart = 0xc0;
    static constexpr unsigned kRoughShift = 24;

    // Read and written as a whole, except by the decrement of counting code and by restart().
    struct alignas(8) Tally {
        uint32_t countdown;
        uint32_t granted;  // modulo 2^32

        constexpr int32_t left() const { return static_cast<int32_t>(countdown << 8) >> 8; }
        constexpr uint8_t top_byte() const { return countdown >> 24; }
        // Whether the recorder has called restart(). A decrement since may have borrowed from the top byte.
        constexpr bool restarts() const { return top_byte() == kRestart || top_byte() == kRestart - 1; }
        // Below zero, a call is about to be chosen, and so not counted.
        constexpr uint32_t yet_to_count() const {
            return (top_byte() == 0 || top_byte() == kRestart) && left() > 0 ? left() : 0;
        }
    };

    // The 64-bit count, from its low 32 bits and `rough_calls`.
    uint64_t widen(uint32_t low_bits) const {
        const uint64_t rough = uint64_t{rough_calls.load(std::memory_order_relaxed)} << kRoughShift;
        return rough + static_cast<int32_t>(low_bits - static_cast<uint32_t>(rough));
    }
    // The number of counted calls, which leaves out the chosen ones. While a call is being chosen, this can
    // be one too many.
    uint64_t calls() const {
        const Tally now = tally.load(std::memory_order_relaxed);
        return widen(now.granted - now.yet_to_count());
    }
    void restart() {
        reinterpret_cast<std::atomic<uint8_t>*>(&tally)[3].store(kRestart, std::memory_order_relaxed);
    }

    std::atomic<Tally> tally;
    std::atomic<uint32_t> rough_calls;  // the count at the last choice, >> kRoughShift
    // Private to runtime/chosen_calls.cpp.
    uint32_t rarity : 8;        // ChosenCall::shift, in eighths
    uint32_t last_choice : 24;  // when the last call was chosen, in coarse ticks
};

}  // namespace luge::channel
