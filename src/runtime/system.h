// System calls without the C library, and the two guards that the runtime builds from them.
#pragma once

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <ctime>

#include "channel/layout.h"
#include "runtime/x86_64/machine.h"

namespace luge::runtime {

using channel::kPageSize;

// Set once the program has a seccomp filter, or strict mode; see sandbox/filtered_calls.cpp.
[[gnu::visibility("hidden")]] extern std::atomic<bool> has_filters;
long filtered_syscall(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0, long f = 0);
inline constexpr long kRefused = -ENOSYS;

// Returns the result, or the negated error number, or kRefused for a call that the program's filter forbids.
template <typename... Args>
long sys(long number, Args... args) {
    if (has_filters.load()) [[unlikely]]
        return filtered_syscall(number, (long)(args)...);
    return raw_syscall(number, (long)(args)...);  // both pointers and integers
}

constexpr size_t whole_pages(size_t size) { return (size + kPageSize - 1) & ~(kPageSize - 1); }

inline uint8_t* address_or_null(long result) {
    return result < 0 ? nullptr : reinterpret_cast<uint8_t*>(result);
}

// The program has called mlockall with MCL_FUTURE, whose allowance is not Luge's to spend.
inline std::atomic<bool> locks_new_mappings;

inline uint8_t* map_private(size_t size, uintptr_t where = 0, int flags = 0) {
    // A mapping that is unlocked stays so as it grows.
    const bool grows = locks_new_mappings.load() && where == 0;
    uint8_t* memory = address_or_null(sys(SYS_mmap, where, grows ? kPageSize : size, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0));
    if (memory == nullptr || !locks_new_mappings.load()) return memory;
    sys(SYS_munlock, memory, grows ? kPageSize : size);
    if (!grows) return memory;
    uint8_t* grown = address_or_null(sys(SYS_mremap, memory, kPageSize, size, MREMAP_MAYMOVE));
    if (grown == nullptr) sys(SYS_munmap, memory, kPageSize);
    return grown;
}

inline uint8_t* map_wiped_by_fork(size_t size) {
    uint8_t* memory = map_private(size);
    return memory != nullptr && sys(SYS_madvise, memory, size, MADV_WIPEONFORK) == 0 ? memory : nullptr;
}

// Unlike a yield, this lets a thread of lower priority run. Unlike nanosleep, it leaves alone what the kernel
// keeps of a sleep that a rendezvous has interrupted.
inline void pause_briefly() {
    const timespec pause{0, 50'000};
    const uint32_t nothing = 0;
    sys(SYS_futex, &nothing, FUTEX_WAIT_PRIVATE, nothing, &pause);
}

// Returns after a wake, a signal or the timeout, so that callers notice a recorder that has died.
inline void wait_while_equal(const std::atomic<uint32_t>& word, uint32_t value, long longest_ms = 100) {
    timespec limit{longest_ms / 1000, longest_ms % 1000 * 1'000'000};
    sys(SYS_futex, &word, FUTEX_WAIT, value, &limit);
}

// Waits like wait_while_equal(), for longer each time. Thousands of threads that all woke ten times a second
// would leave no CPU to the thread that they wait for.
class Backoff {
public:
    void wait_while_equal(const std::atomic<uint32_t>& word, uint32_t value) {
        // The more wait, the longer each does. The first ones still notice soon that a recorder has died.
        const long others_ms = waiters.fetch_add(1);
        runtime::wait_while_equal(word, value,
                                  timeout_ms_ + (others_ms < kLongestMs ? others_ms : kLongestMs));
        waiters.fetch_sub(1);
        if (timeout_ms_ < kLongestMs) timeout_ms_ *= 2;
    }

private:
    static constexpr long kLongestMs = 1600;
    static inline std::atomic<uint32_t> waiters;
    long timeout_ms_ = 100;
};

// Blocks all signals while it lives. Where a seccomp filter forbids that, the handlers' records are deferred
// instead; see sandbox/deferral.h.
class SignalsBlocked {
public:
    static bool is_possible();
    // Returns a count of the SignalsBlocked objects that were made before this call and still live. A thread
    // that installs a filter for the whole process waits for it to reach 0.
    static const std::atomic<uint32_t>& begin_new_period() { return living[period.fetch_add(1) % 2]; }

    SignalsBlocked() { block(); }
    SignalsBlocked(const SignalsBlocked&) = delete;
    SignalsBlocked& operator=(const SignalsBlocked&) = delete;
    ~SignalsBlocked() { unblock(); }

    // Handlers may run, record, fork or never return during `action`: afterwards, assume nothing.
    template <typename Action>
    void lifted_during(Action action) {
        unblock();
        action();
        block();
    }

private:
    enum class Way : uint8_t { kMask, kDeferring, kWithinDeferring };

    void block() {
        period_ = period.load() % 2;
        living[period_].fetch_add(1);
        way_ = Way::kMask;
        if (has_filters.load()) return block_under_filters();
        uint64_t all = ~uint64_t{0};
        raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, reinterpret_cast<long>(&all),
                    reinterpret_cast<long>(&before_), sizeof all);
    }
    void unblock() {
        if (has_filters.load())
            unblock_under_filters();
        else
            raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, reinterpret_cast<long>(&before_), 0, sizeof before_);
        living[period_].fetch_sub(1);
    }
    void block_under_filters();
    void unblock_under_filters();

    static inline std::atomic<uint32_t> period;
    static inline std::atomic<uint32_t> living[2];
    uint64_t before_ = 0;
    uint8_t period_ = 0;
    Way way_ = Way::kMask;
};

// A mutex, held only with signals blocked. Waiters sleep, since hundreds that poll would starve the holder.
class Lock {
public:
    bool is_held() const { return state_.load() != kFree; }
    bool try_lock() {
        uint32_t free = kFree;
        return state_.compare_exchange_strong(free, kHeld);
    }
    void lock() {
        if (try_lock()) return;
        for (Backoff backoff; state_.exchange(kAwaited) != kFree;) backoff.wait_while_equal(state_, kAwaited);
    }
    void unlock() {
        if (state_.exchange(kFree) == kAwaited) sys(SYS_futex, &state_, FUTEX_WAKE, 1);
    }

private:
    static constexpr uint32_t kFree = 0, kHeld = 1, kAwaited = 2;
    std::atomic<uint32_t> state_;
};

class Locked {
public:
    explicit Locked(Lock& lock) : lock_(lock) { lock_.lock(); }
    Locked(const Locked&) = delete;
    Locked& operator=(const Locked&) = delete;
    ~Locked() { lock_.unlock(); }

private:
    Lock& lock_;
};

}  // namespace luge::runtime
