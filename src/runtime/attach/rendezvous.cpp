// Gathers the threads that `luge record --pid` sends here, and lets them go again; see channel/rendezvous.h.
#include "channel/rendezvous.h"

#include <poll.h>

#include <cerrno>
#include <climits>

#include "runtime/attach/commands.h"
#include "runtime/system.h"

extern "C" {
[[gnu::visibility("default")]] luge::channel::Rendezvous luge_rendezvous;
void luge_call_on_stack(luge::channel::SavedContext& saved, void (*function)(luge::channel::SavedContext&),
                        uint8_t* top);
}

namespace luge::runtime {
namespace {

using channel::RendezvousState;
using channel::Restart;
using channel::SavedContext;

// The threads give up when that many waits in a row have brought no further thread.
constexpr timespec kWait{0, 100'000'000};
constexpr int kWaitsForTheOthers = 2;

std::atomic_ref<RendezvousState> state() { return std::atomic_ref(luge_rendezvous.state); }

void wake_participants() { sys(SYS_futex, &luge_rendezvous.state, FUTEX_WAKE, INT_MAX); }

// Returns false for a thread that has come too late.
bool arrive(const SavedContext& saved, RendezvousState& now) {
    for (RendezvousState seen = state().load(); seen.round == saved.round && seen.phase == seen.kGathering;) {
        now = seen;
        now.arrived++;
        if (now.arrived == luge_rendezvous.participants) now.phase = now.kWorking;
        if (state().compare_exchange_weak(seen, now)) return true;
    }
    return false;
}

void wait_for_the_end(const SavedContext& saved) {
    for (int waits = 0;;) {
        RendezvousState seen = state().load();
        if (seen.round != saved.round || seen.phase == seen.kFinished || seen.phase == seen.kCancelled)
            return;
        if (seen.phase == seen.kGathering && waits >= kWaitsForTheOthers) {
            RendezvousState cancelled = seen;
            cancelled.phase = seen.kCancelled;
            if (state().compare_exchange_strong(seen, cancelled)) wake_participants();
            continue;
        }
        sys(SYS_futex, &luge_rendezvous.state, FUTEX_WAIT, __builtin_bit_cast(uint32_t, seen), &kWait);
        waits = state().load().arrived == seen.arrived ? waits + 1 : 0;
    }
}

uint64_t pending_signals(const SavedContext& saved) {
    uint64_t pending = 0;
    sys(SYS_rt_sigpending, &pending, sizeof pending);
    return pending & ~saved.calls_mask;
}

// The first thread cannot report that it has unblocked signals, since a handler may never return. So the
// other threads also give it a moment to take the pending signals.
void let_first_thread_leave(const SavedContext& saved) {
    constexpr int kMostPauses = 20;
    if (std::atomic_ref(luge_rendezvous.holds_first_thread).load() != 0)
        sys(SYS_futex, &luge_rendezvous.holds_first_thread, FUTEX_WAIT, 1, &kWait);
    for (int pause = 0; pause < kMostPauses && pending_signals(saved) != 0; pause++) pause_briefly();
}

bool some_handler_interrupts(uint64_t signals) {
    for (; signals != 0; signals &= signals - 1) {
        struct {
            uintptr_t handler, flags, restorer, mask;
        } action{};
        sys(SYS_rt_sigaction, __builtin_ctzll(signals) + 1, 0, &action, sizeof signals);
        if (action.handler > reinterpret_cast<uintptr_t>(SIG_IGN) && (action.flags & SA_RESTART) == 0)
            return true;
    }
    return false;
}

// A signal that has come meanwhile must end a blocking call as it would have. The poll tells whether it was
// this thread that took it.
void take_pending_signals(SavedContext& saved) {
    const uint64_t pending = pending_signals(saved);
    if (pending == 0 || saved.restart == Restart::kNoCall || saved.restart == Restart::kAlways) return;
    if (saved.restart == Restart::kIfHandlerAllows && !some_handler_interrupts(pending)) return;
    timespec at_once{};
    if (sys(SYS_ppoll, 0, 0, &at_once, &saved.calls_mask, sizeof saved.calls_mask) != -EINTR) return;
    constexpr greg_t kSystemCallSize = 2;
    saved.registers[REG_RAX] = -EINTR;
    saved.registers[REG_RIP] += kSystemCallSize;
}

void set_signal_mask(uint64_t mask) { sys(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask); }

[[gnu::noinline]] void take_part(SavedContext& saved) {
    note_own_limits();
    RendezvousState now{};
    if (!arrive(saved, now)) return;
    if (now.phase == now.kWorking) {
        luge_rendezvous.outcome = run_command(luge_rendezvous);
        now.phase = now.kFinished;
        state().store(now);
        wake_participants();
    } else {
        wait_for_the_end(saved);
    }
    const bool is_first = saved.tid == luge_rendezvous.pid;
    if (!is_first) let_first_thread_leave(saved);
    join_recording(saved);
    if (is_first) {
        std::atomic_ref(luge_rendezvous.holds_first_thread).store(0);
        sys(SYS_futex, &luge_rendezvous.holds_first_thread, FUTEX_WAKE, INT_MAX);
    }
}

}  // namespace

// A fiber's stack may end anywhere, with other data below it. So such a thread does the work on a spare
// stack, and is back on its own before a signal's handler can run.
extern "C" void luge_on_arrival(SavedContext& saved) {
    constexpr size_t kSpareStackSize = 4 * kPageSize;
    set_signal_mask(~uint64_t{0});
    if (uint8_t* spare = saved.is_on_own_stack ? nullptr : map_private(kSpareStackSize)) {
        luge_call_on_stack(saved, take_part, spare + kSpareStackSize);
        sys(SYS_munmap, spare, kSpareStackSize);
    } else {
        take_part(saved);
    }
    if (state().load().round == saved.round) std::atomic_ref(luge_rendezvous.departed).fetch_add(1);
    take_pending_signals(saved);
    set_signal_mask(saved.signal_mask);
}

}  // namespace luge::runtime
