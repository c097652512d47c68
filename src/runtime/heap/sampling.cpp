#include "runtime/heap/sampling.h"

#include "channel/heap.h"
#include "runtime/system.h"

namespace luge::runtime {
namespace {

using channel::kSampledIndexes;

// More blocks with one index than this, and all releases with that index are sent from then on.
constexpr unsigned kBlocksOfAnIndex = 8;
constexpr uint8_t kOverflowed = 0x80;

struct Blocks {
    std::atomic<uintptr_t> addresses[kBlocksOfAnIndex];
};

std::atomic<uint8_t> sampled_counts[kSampledIndexes];
std::atomic<Blocks*> sampled_blocks;

constinit __thread uint64_t bytes_to_sample;
constinit __thread uint32_t drawn_for;  // the interval, or 0 before the thread's first allocation

uint64_t random_bits() {
    static std::atomic<uint64_t> draws;
    uint64_t bits = draws.fetch_add(0x9e3779b97f4a7c15, std::memory_order_relaxed) + launcher.read_clock();
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

// -ln(u) times the interval, for a uniform u. Each squaring yields one more bit of the binary logarithm.
uint64_t draw_bytes() {
    constexpr unsigned kFractionBits = 24;
    constexpr uint64_t kLnOfTwo = 0xb17217f8;  // times 2^32
    const uint64_t bits = random_bits() | 1;
    const unsigned zeros = __builtin_clzll(bits);
    uint64_t logarithm = uint64_t{zeros + 1} << kFractionBits;
    uint64_t mantissa = bits << zeros >> 32;  // from 1 up to 2, times 2^31
    for (uint64_t bit = 1 << (kFractionBits - 1); bit != 0; bit /= 2) {
        mantissa = mantissa * mantissa >> 31;
        if (mantissa >> 32 == 0) continue;
        mantissa /= 2;
        logarithm -= bit;
    }
    return (logarithm * kLnOfTwo >> 32) * launcher.control->heap_interval >> kFractionBits;
}

Blocks* blocks_by_index() {
    Blocks* known = sampled_blocks.load();
    if (known != nullptr) return known;
    constexpr size_t kSize = kSampledIndexes * sizeof(Blocks);
    auto* fresh = reinterpret_cast<Blocks*>(map_private(kSize));
    if (fresh == nullptr || sampled_blocks.compare_exchange_strong(known, fresh)) return fresh;
    sys(SYS_munmap, fresh, kSize);
    return known;
}

}  // namespace

bool count_down(uint64_t size) {
    if (drawn_for != launcher.control->heap_interval) {
        drawn_for = launcher.control->heap_interval;
        bytes_to_sample = draw_bytes();
    }
    const bool is_chosen = size > bytes_to_sample;
    bytes_to_sample = is_chosen ? draw_bytes() : bytes_to_sample - size;
    return is_chosen;
}

bool has_run_out(uint64_t size) {
    uint64_t before = 0;
    if (!__builtin_add_overflow(bytes_to_sample, size, &before) && size != UINT64_MAX) return false;
    bytes_to_sample = size != UINT64_MAX ? before : 0;
    return count_down(size);
}

void remember_sampled(uintptr_t block) {
    const uint32_t index = channel::sampled_index(block);
    if (Blocks* blocks = blocks_by_index()) {
        for (std::atomic<uintptr_t>& address : blocks[index].addresses) {
            uintptr_t known = 0;
            if (address.compare_exchange_strong(known, block)) sampled_counts[index].fetch_add(1);
            if (known == 0 || known == block) return;
        }
    }
    sampled_counts[index].fetch_or(kOverflowed);
}

bool forget_sampled(uintptr_t block) {
    const uint32_t index = channel::sampled_index(block);
    const uint8_t count = sampled_counts[index].load(std::memory_order_acquire);
    if (count % kOverflowed == 0) return count != 0;
    for (std::atomic<uintptr_t>& address : sampled_blocks.load()[index].addresses) {
        uintptr_t expected = block;
        if (address.load(std::memory_order_relaxed) != block || !address.compare_exchange_strong(expected, 0))
            continue;
        sampled_counts[index].fetch_sub(1);
        return true;
    }
    return count >= kOverflowed;
}

uint32_t heap_filter_field(channel::DemotionField::Kind kind) {
    using Kind = channel::DemotionField::Kind;
    if (kind == Kind::kBytesToSample) return reinterpret_cast<uintptr_t>(&bytes_to_sample) - thread_pointer();
    return reinterpret_cast<uintptr_t>(sampled_counts) >> (kind == Kind::kSampledHigh ? 32 : 0);
}

}  // namespace luge::runtime
