// The runtime's system calls under the program's filters. A call that they refuse is never made: another way
// to the same end is tried, and failing that the caller gets kRefused.
#include "runtime/sandbox/filtered_calls.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>

#include "runtime/bytes.h"
#include "runtime/connection.h"
#include "runtime/environment.h"
#include "runtime/locks.h"
#include "runtime/module_list.h"
#include "runtime/ring.h"
#include "runtime/sandbox/deferral.h"
#include "runtime/sandbox/fallback_clock.h"

namespace luge::runtime {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;
constexpr long kBriefSleepNs = 50'000;
constexpr int kSpinsForBriefSleep = 2000;
// The early mapping takes address space alone, and has room for thousands of threads' buffers.
constexpr size_t kLargestEarlyMapping = size_t{64} << 30;
constexpr size_t kShareOfAddressSpace = 16;

// The channel's buffers and images, mapped while that was still allowed.
constinit struct {
    std::atomic<uint8_t*> start;
    std::atomic<size_t> size;
    std::atomic<size_t> used;       // up to the end of the furthest part that was asked for
    std::atomic<bool> is_writable;  // otherwise each part is made so when it is asked for
    const channel::Control* channel;
} early_mapping{};

template <typename... Args>
long attempt(long number, Args... args) {
    const seccomp_data call = system_call(number, args...);
    return allow(own_filters(), call) ? luge_make_system_call(&call) : kRefused;
}

// Uses only calls that the kernel does not resume by `restart_syscall` after a stop, which a filter may
// forbid.
void sleep_briefly() {
    timespec time{0, kBriefSleepNs};
    if (attempt(SYS_ppoll, 0, 0, &time, 0, sizeof(uint64_t)) != kRefused ||
        attempt(SYS_pselect6, 0, 0, 0, 0, &time) != kRefused)
        return;
    attempt(SYS_sched_yield);
    for (int spin = 0; spin < kSpinsForBriefSleep; spin++) relax();
}

bool is_timed_wait(const seccomp_data& call) {
    return call.nr == SYS_futex && (call.args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT && call.args[3] != 0;
}

long wait_by_polling(const seccomp_data& call) {
    const auto& word = *reinterpret_cast<const std::atomic<uint32_t>*>(call.args[0]);
    const auto& limit = *reinterpret_cast<const timespec*>(call.args[3]);
    for (long left = limit.tv_sec * 1'000'000'000 + limit.tv_nsec; left > 0; left -= kBriefSleepNs) {
        if (word.load() != static_cast<uint32_t>(call.args[2])) return 0;
        sleep_briefly();
    }
    return -ETIMEDOUT;
}

// Has the kernel write to each page, which fails where a store would fault.
long populate(uint64_t start, uint64_t size) {
    for (uint64_t page = start; page < start + size; page += kPageSize) {
        long result = attempt(SYS_futex, page, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
                              FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0));
        if (result >= 0) continue;
        if (result == kRefused) result = attempt(SYS_rt_sigprocmask, SIG_BLOCK, 0, page, sizeof(uint64_t));
        if (result == kRefused) result = attempt(SYS_clock_gettime, CLOCK_MONOTONIC, page);
        if (result != 0) return result;
        store(reinterpret_cast<void*>(page), timespec{});
    }
    return 0;
}

// The child of a fork has not been announced yet, and its one thread has its id.
long guess_id(bool of_process) {
    const bool is_new = launcher.process == nullptr || launcher.process->key == 0;
    if (of_process && !is_new) return launcher.process->pid;
    const long other = is_new ? attempt(of_process ? SYS_gettid : SYS_getpid) : kRefused;
    return other != kRefused ? other : tid_in_c_library();
}

long substitute(const seccomp_data& call) {
    const auto& [first, second, third, fourth, fifth, sixth] = call.args;
    switch (call.nr) {
        case SYS_getpid:
        case SYS_gettid:
            return guess_id(call.nr == SYS_getpid);
        case SYS_clock_gettime:
            return read_coarse_clock(*reinterpret_cast<timespec*>(second));
        case SYS_madvise:
            return third == MADV_POPULATE_WRITE ? populate(first, second) : kRefused;
        // The C library has given up the older forms, so filters often lack them.
        case SYS_open:
            return attempt(SYS_openat, AT_FDCWD, first, second);
        case SYS_stat:
            return attempt(SYS_newfstatat, AT_FDCWD, first, second);
        case SYS_access:
            return attempt(SYS_faccessat, AT_FDCWD, first, second);
        case SYS_readlink:
            return attempt(SYS_readlinkat, AT_FDCWD, first, second, third);
        default:
            return is_timed_wait(call) ? wait_by_polling(call) : kRefused;
    }
}

bool can_make_writable(Filters filters) {
    return allow(filters, system_call(SYS_mprotect, launcher.control, kPageSize, kReadWrite));
}

bool can_map_more(Filters filters) {
    return allow(filters,
                 system_call(SYS_mremap, launcher.control, 0, kSlotsInGroup * kPageSize, MREMAP_MAYMOVE)) &&
           can_make_writable(filters) && allow(filters, system_call(SYS_munmap, launcher.control, kPageSize));
}

uint8_t* map_by_path(size_t size, int protection) {
    const long file = sys(SYS_open, channel_path(), O_RDWR | O_CLOEXEC);
    if (file < 0) return nullptr;
    uint8_t* start =
        address_or_null(sys(SYS_mmap, 0, size, protection, MAP_SHARED, file, channel::kFirstBufferOffset));
    sys(SYS_close, file);
    if (start != nullptr) sys(SYS_madvise, start, size, MADV_DONTDUMP);
    return start;
}

size_t size_for_early_mapping() {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    sys(SYS_prlimit64, 0, RLIMIT_AS, 0, &limit);
    return whole_pages(std::min<size_t>(kLargestEarlyMapping, limit.rlim_cur / kShareOfAddressSpace));
}

void make_early_mapping() {
    const Locked locked(code_lock());
    if (early_mapping.start.load() != nullptr && early_mapping.channel == launcher.control) return;
    const size_t size = size_for_early_mapping();
    early_mapping.is_writable = !can_make_writable(own_filters());
    uint8_t* start = can_map_more(own_filters())
                         ? launcher.map(channel::kFirstBufferOffset / kPageSize, size, PROT_READ)
                         : map_by_path(size, early_mapping.is_writable ? kReadWrite : PROT_READ);
    early_mapping.size = size;
    early_mapping.used = 0;
    early_mapping.channel = launcher.control;
    early_mapping.start.store(start);
}

// The images that are known by now stay read-only: a stray write there would become a wrong patch in another
// process.
void make_early_mapping_writable() {
    const Locked locked(code_lock());
    uint8_t* start = early_mapping.start.load();
    if (start == nullptr || early_mapping.is_writable ||
        sys(SYS_mprotect, start, early_mapping.size.load(), kReadWrite) != 0)
        return;
    early_mapping.is_writable = true;
    for (const Module& module : modules()) {
        const size_t offset = module.image_page * kPageSize - channel::kFirstBufferOffset;
        if (module.image != nullptr && module.image_page != 0 &&
            offset + module.image_size <= early_mapping.size)
            sys(SYS_mprotect, start + offset, module.image_size, PROT_READ);
    }
}

bool is_in_early_mapping(uint64_t address) {
    const auto start = reinterpret_cast<uintptr_t>(early_mapping.start.load());
    return start != 0 && address - start < early_mapping.size;
}

seccomp_data setting_of_mask(const uint64_t* mask, uint64_t* before) {
    return system_call(SYS_rt_sigprocmask, SIG_SETMASK, mask, before, sizeof *mask);
}

bool can_block_signals(Filters filters, const uint64_t* all, uint64_t* before) {
    return allow(filters, setting_of_mask(all, before)) && allow(filters, setting_of_mask(before, nullptr));
}

}  // namespace

long filtered_syscall(long number, long a, long b, long c, long d, long e, long f) {
    const seccomp_data call = system_call(number, a, b, c, d, e, f);
    if (number == SYS_munmap && is_in_early_mapping(a)) return 0;
    const Filters filters = own_filters();
    // After Ctrl-Z and `fg`, the kernel has the thread go on waiting by another call.
    const bool may_make =
        allow(filters, call) && (!is_timed_wait(call) || allow(filters, system_call(SYS_restart_syscall)));
    return may_make ? luge_make_system_call(&call) : substitute(call);
}

void SignalsBlocked::block_under_filters() {
    const uint64_t all = ~uint64_t{0};
    if (can_block_signals(own_filters(), &all, &before_)) {
        const seccomp_data call = setting_of_mask(&all, &before_);
        luge_make_system_call(&call);
    } else {
        way_ = begin_deferring(reinterpret_cast<uintptr_t>(this)) ? Way::kDeferring : Way::kWithinDeferring;
    }
}

void SignalsBlocked::unblock_under_filters() {
    if (way_ == Way::kDeferring) end_deferring();
    if (way_ != Way::kMask) return;
    const seccomp_data call = setting_of_mask(&before_, nullptr);
    luge_make_system_call(&call);
}

bool SignalsBlocked::is_possible() {
    uint64_t mask = 0;
    return !has_filters.load() || can_block_signals(own_filters(), &mask, &mask);
}

void prepare_for(Filters filters) {
    if (uint64_t mask = 0; !can_block_signals(filters, &mask, &mask)) prepare_deferring();
    if (launcher.control == nullptr || can_map_more(filters)) return;
    make_early_mapping();
    if (!can_make_writable(filters)) make_early_mapping_writable();
}

void prepare_ring_for(Filters filters, ThreadSlot& slot) {
    if (!allow(filters, system_call(SYS_madvise, slot.buffer, channel::kSegmentSize, MADV_POPULATE_WRITE)))
        reserve_segments_early(slot);
}

uint8_t* mapped_in_advance(const Connection& connection, uint32_t page, size_t size, int protection) {
    uint8_t* start = early_mapping.start.load();
    const size_t offset = page * kPageSize - channel::kFirstBufferOffset;
    if (start == nullptr || connection.control != early_mapping.channel || offset > early_mapping.size)
        return nullptr;
    // In this order, fit_early_mapping_to_limit() either sees the use or has made the mapping smaller first.
    for (size_t used = early_mapping.used; used < offset + size && offset + size <= early_mapping.size;)
        if (early_mapping.used.compare_exchange_weak(used, offset + size)) break;
    if (offset + size > early_mapping.size) return nullptr;
    const bool is_ready = protection == PROT_READ || early_mapping.is_writable;
    return is_ready || sys(SYS_mprotect, start + offset, size, protection) == 0 ? start + offset : nullptr;
}

void fit_early_mapping_to_limit() {
    uint8_t* start = early_mapping.start.load();
    if (start == nullptr) return;
    const SignalsBlocked blocked;
    const Locked locked(code_lock());
    const size_t before = early_mapping.size;
    early_mapping.size = std::min(std::max(size_for_early_mapping(), early_mapping.used.load()), before);
    const size_t size = std::min(std::max(early_mapping.size.load(), early_mapping.used.load()), before);
    early_mapping.size =
        size < before && attempt(SYS_munmap, start + size, before - size) == 0 ? size : before;
}

bool filters_allow_booting() {
    const void* somewhere = launcher.control;
    return is_allowed(SYS_mmap, 0, kPageSize, kReadWrite, MAP_PRIVATE | MAP_ANONYMOUS, -1) &&
           is_allowed(SYS_mmap, 0, kPageSize, kReadWrite, MAP_SHARED, 3) &&
           is_allowed(SYS_madvise, somewhere, kPageSize, MADV_WIPEONFORK) &&
           is_allowed(SYS_mprotect, somewhere, kPageSize, kReadWrite | PROT_EXEC) &&
           is_allowed(SYS_lseek, 3, 0, SEEK_END) && is_allowed(SYS_close, 3);
}

}  // namespace luge::runtime
