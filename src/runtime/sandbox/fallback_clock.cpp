#include "runtime/sandbox/fallback_clock.h"

#include "runtime/bytes.h"
#include "runtime/listeners.h"
#include "runtime/locks.h"
#include "runtime/modules.h"

namespace luge::runtime {
namespace {

constexpr int64_t kCalibrationNs = 2'000'000;
constexpr unsigned kRateShift = 24;

struct Reading {
    uint64_t ticks;
    int64_t ns;
};

// Rings go on holding ticks, which are extrapolated from the monotonic clock by this origin and rate.
Reading origin;
int64_t ticks_per_ns;  // shifted left by kRateShift

using ClockFunction = int (*)(clockid_t, timespec*);
std::atomic<ClockFunction> clock_in_vdso;

int64_t monotonic_ns() {
    timespec now{};
    sys(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// Reads the cycle counter just as the monotonic clock steps, since that clock may be the coarse one. Tries
// again if the thread was preempted.
Reading read_both() {
    for (uint64_t widest = 2000;; widest += 10) {
        const uint64_t before = read_cycle_counter();
        const int64_t earlier = monotonic_ns();
        const int64_t later = monotonic_ns();
        const uint64_t after = read_cycle_counter();
        if (later == 0 || (later != earlier && after - before < widest)) return {after, later};
    }
}

void calibrate() {
    const Reading first = read_both();
    for (origin = first; origin.ns != 0 && origin.ns - first.ns < kCalibrationNs;) origin = read_both();
    if (origin.ns != 0)
        ticks_per_ns =
            static_cast<int64_t>((origin.ticks - first.ticks) << kRateShift) / (origin.ns - first.ns);
}

}  // namespace

std::atomic<bool> cycle_counter_is_forbidden;

uint64_t ticks_without_cycle_counter() {
    return origin.ticks +
           static_cast<uint64_t>(__int128_t{monotonic_ns() - origin.ns} * ticks_per_ns >> kRateShift);
}

bool stop_using_cycle_counter() {
    const Locked locked(locks().control);
    if (cycle_counter_is_forbidden.load()) return true;
    if (!routines_are_relayed() && !can_change_code()) return false;
    calibrate();
    cycle_counter_is_forbidden.store(true);
    update_routines();
    for (unsigned connection_index = 0; connection_index < kMaxConnections; connection_index++) {
        if (const Connection* connection = connection_at(connection_index))
            for_each_slot(*connection, [](ThreadSlot& slot) { slot.is_fast.store(false); });
    }
    return true;
}

long read_coarse_clock(timespec& now) {
    // The vDSO comes right after the program, so this never gets to modules that may be unloaded meanwhile.
    for (const link_map* module = loader.debug->base.r_map;
         clock_in_vdso.load() == nullptr && module != nullptr; module = module->l_next) {
        if (after_prefix(module->l_name, "linux-vdso.") != nullptr)
            clock_in_vdso.store(reinterpret_cast<ClockFunction>(
                find_symbol(module->l_addr, module->l_ld, "__vdso_clock_gettime")));
    }
    now = {};
    const ClockFunction read = clock_in_vdso.load();
    return read != nullptr ? read(CLOCK_MONOTONIC_COARSE, &now) : kRefused;
}

}  // namespace luge::runtime
