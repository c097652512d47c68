#include "recorder/polling/polled_thread.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "recorder/ptrace/x86_64/detour.h"
#include "support/error.h"

namespace luge::recorder {
namespace {

using binary::FrameRegisters;
using trace::ThreadState;

constexpr int64_t kMs = 1'000'000;
constexpr size_t kBlockedStackBytes = 8 << 10;
constexpr size_t kRunningStackBytes = 16 << 10;

// CPU time before which a thread is not stopped. A debugger's child asks to be traced before its exec.
constexpr int64_t kLeastCpuTime = 1 * kMs;
constexpr int64_t kLeastCpuTimeBeforeExec = 20 * kMs;
// What a stop may cost beyond the part that the poller sees: mostly, waking the core again.
constexpr int64_t kMostHiddenCost = kMs / 5;
constexpr int64_t kLongWait = 50 * kMs;

// The signals that programs send each other or get from timers, as opposed to those that end them. The C
// library has the first two real-time signals, and sends them to single threads.
constexpr uint64_t kRoutineSignals = signal_bit(SIGUSR1) | signal_bit(SIGUSR2) | signal_bit(SIGALRM) |
                                     signal_bit(SIGVTALRM) | signal_bit(SIGPROF) | signal_bit(SIGIO) |
                                     ~(signal_bit(__SIGRTMIN + 2) - 1);

// The C library's locks and conditions wait on after a handler.
bool is_ended_by_handlers(const SystemCall& call) { return call.number >= 0 && call.number != SYS_futex; }

std::string why_refused(int pid) {
    int scope = 0;
    std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope;
    if (scope >= 2)
        return fmt::format("may not be traced while kernel.yama.ptrace_scope is {}; set that to 1", scope);
    if (access(fmt::format("/proc/{}/mem", pid).c_str(), R_OK) != 0)
        return "has changed its user or made itself undumpable; run luge as root, with CAP_SYS_PTRACE";
    if (scope == 1)
        return "may not be traced: it has outlived its parent, which kernel.yama.ptrace_scope minds, or a "
               "security profile forbids ptrace; allow ptrace or perf_event_open";
    return "may not be traced, probably because of a security profile; allow ptrace or perf_event_open";
}

void copy_stack(StackSample& sample) {
    sample.stack.resize(
        read_memory(sample.tid, sample.registers.values[FrameRegisters::kStackPointer], sample.stack));
}

}  // namespace

PolledThread::PolledThread(Polling& polling, std::shared_ptr<PolledProcess> process, int tid, bool is_new)
    : polling_(polling), process_(std::move(process)), tid_(tid), files_(process_->pid(), tid) {
    ledger_.time = monotonic_now();
    ledger_.sums = read_sums(ledger_.time).value_or(SchedStat());
    if (!is_new) return;
    ledger_.cpu = ledger_.sums.cpu_ns;
    ledger_.waiting = ledger_.sums.run_delay_ns;
}

// Without the scheduler's sums, all time since the last poll goes to the state that this one finds.
std::optional<SchedStat> PolledThread::read_sums(int64_t now) {
    if (TaskFiles::has_schedstat()) return files_.schedstat();
    const std::optional<TaskStat> stat = files_.stat();
    if (!stat) return std::nullopt;
    SchedStat sums = ledger_.sums;
    if (stat->is_runnable()) sums.cpu_ns += now - ledger_.time;
    return sums;
}

std::optional<int64_t> PolledThread::poll() {
    if (stop_) return 0;
    const int64_t now = monotonic_now();
    const std::optional<SchedStat> sums = read_sums(now);
    if (!sums) return std::nullopt;
    const bool is_unchanged = *sums == ledger_.sums;
    const bool has_run = sums->cpu_ns != ledger_.sums.cpu_ns;
    const int64_t last_poll = ledger_.time;
    ledger_.advance(now, *sums);
    if (wait_ && is_unchanged && (TaskFiles::has_schedstat() || files_.blocked_at() == wait_->blocked_at))
        return go_on_waiting(now);

    polling_.last_activity = now;
    end_wait();
    const std::optional<TaskStat> stat = files_.stat();
    if (!stat || stat->is_ending() || stat->is_kernels()) return std::nullopt;
    if (stat->is_runnable()) {
        if (polling_.interrupts && polling_.may_stop) see_runnable(*stat, has_run);
    } else if (const std::optional<BlockedAt> blocked_at = files_.blocked_at()) {
        see_blocked(*blocked_at, *stat, last_poll);
    } else if (errno != 0) {
        const bool is_refused = errno == EPERM || errno == EACCES;
        see_blocked({}, *stat, last_poll);
        if (is_refused && wait_ && polling_.samples.wants_refusal()) refuse(why_refused(pid()));
    }
    // This much time accrues only if polls never catch the thread running.
    if (!stop_) report_unattributed(std::max(50 * kMs, 32 * polling_.pace.period()));
    return 0;
}

void PolledThread::finish() {
    end_wait();
    report_unattributed(1);
    if (ledger_.luges <= 0) return;
    StackSample held = sample_at(ledger_.time);
    held.is_luges = true;
    report(std::move(held), ThreadState::kWaiting, ledger_.luges);
}

void PolledThread::see_blocked(const BlockedAt& blocked_at, const TaskStat& stat, int64_t last_poll) {
    StackSample sample = sample_at(ledger_.time);
    if (blocked_at.address != 0) {
        sample.registers.values[FrameRegisters::kStackPointer] = blocked_at.stack_pointer;
        sample.registers.values[FrameRegisters::kAddress] = blocked_at.address;
        sample.stack.resize(kBlockedStackBytes);
        copy_stack(sample);
    }
    // If the thread has run meanwhile, the stack may be torn. Its time is left for the next wait that is
    // seen.
    if (TaskFiles::has_schedstat() && files_.schedstat() != ledger_.sums) return;
    process_->update(tid_, stat, ledger_.time);
    sample.state = ThreadState::kBlocked;
    if (blocked_at.address != 0) sample.regions = process_->code_with(tid_, blocked_at.address);
    hide_detour(sample);
    if (polling_.interrupts && is_beyond_repair(pid(), tid_, blocked_at.call)) never_stop_again();
    sleep_ = {blocked_at.call, last_poll};
    turns_before_sleep_ = ledger_.sums.turns;
    sample.weight = TimeLedger::take(ledger_.blocked);
    wait_ = Wait{.blocked_at = blocked_at,
                 .sample = std::move(sample),
                 .start = ledger_.time,
                 .reported = ledger_.time};
    if (is_fragile(blocked_at.call)) process_->fragile_waits++;
    if (polling_.interrupts && tid_ != pid() && is_ended_by_handlers(blocked_at.call))
        wait_->signals = ~files_.status().value_or(TaskStatus()).blocked;
    process_->count_sleeper(wait_->signals, 1);
    polling_.pace.note_change(ledger_.time);
}

int64_t PolledThread::go_on_waiting(int64_t now) {
    wait_->sample.weight += TimeLedger::take(ledger_.blocked);
    wait_->sample.monotonic_ns = now;
    if (now - wait_->reported >= Pace::report_interval(polling_.threads)) {
        // A wait may begin right after a dlopen, when it is too soon to read the mappings again.
        const uint64_t address = wait_->blocked_at.address;
        if (const auto stat =
                wait_->reported == wait_->start && address != 0 ? files_.stat() : std::nullopt) {
            process_->update(tid_, *stat, now);
            wait_->sample.regions = process_->code_with(tid_, address);
        }
        if (TaskFiles::has_schedstat()) files_.keep_only_schedstat();
        if (wait_->sample.weight > 0) polling_.samples.add(wait_->sample);
        wait_->sample.weight = 0;
        wait_->reported = now;
    }
    const int64_t interval = Pace::sleepers_interval(now - wait_->start, polling_.threads);
    return interval > polling_.pace.period() ? now + interval / 2 : 0;
}

void PolledThread::end_wait() {
    if (!wait_) return;
    // The wait lasted beyond the last poll. Usually that rest goes to the next wait that is seen, which makes
    // up for the short ones that are not. But the polls of a long wait are far apart.
    if (wait_->sample.monotonic_ns - wait_->start >= kLongWait)
        wait_->sample.weight += TimeLedger::take(ledger_.blocked);
    if (wait_->sample.weight > 0) polling_.samples.add(std::move(wait_->sample));
    if (is_fragile(wait_->blocked_at.call)) process_->fragile_waits--;
    process_->count_sleeper(wait_->signals, -1);
    wait_.reset();
    polling_.pace.note_change(ledger_.time);
}

void PolledThread::see_runnable(const TaskStat& stat, bool has_run) {
    if (ledger_.time < next_stop_) return;
    process_->update(tid_, stat, ledger_.time);
    Stop stop{.shares_core = stat.cpu == sched_getcpu(), .round_start = polling_.round_start};
    stop.sample = sample_at(0);
    stop.sample.stack.resize(kRunningStackBytes);
    const std::optional<TaskStatus> status = files_.status();
    if (!status) return;
    if (!may_stop(stat, *status)) return report_unattributed(polling_.pace.period());
    stop.status = *status;
    stop.has_not_slept = voluntary_switches_ >= 0 && status->voluntary_switches == voluntary_switches_ + 1;

    // A thread that waits for a CPU would stay attached for as long, and shows where it waits, not where it
    // runs. But it may be the poller that has just taken its core.
    stop.was_on_cpu = !stop.shares_core && (!TaskFiles::has_schedstat() ||
                                            ledger_.sums.turns - status->switches > turns_less_switches_);
    const bool is_overdue = ledger_.cpu > 8 * polling_.pace.period();
    if (!stop.was_on_cpu && !(has_run && (stop.shares_core || is_overdue))) return;

    polling_.pace.note_core(stop.shares_core);
    stop.asked = monotonic_now();
    const BriefStops::Request request{pid(),
                                      tid_,
                                      stop.was_on_cpu,
                                      stat.parent == getpid(),
                                      this,
                                      ledger_.sums.turns <= turns_before_sleep_ + 1 ? sleep_ : LastSleep()};
    stop_ = std::move(stop);
    const int cause = polling_.stops.request(request);
    const bool was_refused = std::exchange(was_refused_, cause != 0);
    if (cause == 0) return;
    stop_.reset();
    if (cause == EAGAIN || cause == ESRCH) return;
    // ptrace also refuses a thread that has just ended, got a tracer, or given way to another in an exec.
    if (!was_refused) return;
    const std::optional<TaskStat> later = files_.stat();
    if (!later || later->is_ending() || files_.status().value_or(TaskStatus()).tracer != 0) return;
    if (polling_.samples.wants_refusal()) refuse(why_refused(pid()));
    pause_ = std::clamp(2 * pause_, 10 * kMs, 10'000 * kMs);
    next_stop_ = ledger_.time + pause_;
    report_unattributed(1);
}

bool PolledThread::may_stop(const TaskStat& stat, const TaskStatus& status) {
    if (status.tracer != 0) return false;
    if (tid_ == pid() &&
        ledger_.sums.cpu_ns < (stat.is_before_exec() ? kLeastCpuTimeBeforeExec : kLeastCpuTime))
        return false;
    if (const std::string_view reason = process_->aversion(tid_, status, polling_.aversion);
        !reason.empty()) {
        refuse(fmt::format("{}; allow perf_event_open, which needs no ptrace", reason));
        return false;
    }
    // After a stop, the kernel or the repair may have the thread make a call that it never makes by itself.
    if (status.has_own_filter()) {
        refuse(
            "has a seccomp filter, which may not allow for a ptrace stop; allow perf_event_open, which needs "
            "none");
        return false;
    }
    if (would_divert_signals(status)) {
        refuse(
            "expects signals that a ptrace stop of its main thread would send to another; allow "
            "perf_event_open, which needs no stop");
        return false;
    }
    // The kernel does not drop an ignored signal for a traced thread, and may wake another thread for it.
    return process_->fragile_waits == 0 || (status.caught & signal_bit(SIGCHLD)) != 0 ||
           !files_.has_children();
}

// A signal for the process goes to the first thread, unless that is stopped. Then it ends another's sleep.
bool PolledThread::would_divert_signals(const TaskStatus& status) {
    // A runtime such as Go's catches every signal, on whichever thread.
    if (tid_ != pid() || (status.caught & signal_bit(SIGSTKFLT)) != 0) return false;
    const uint64_t felt = status.caught | (process_->fragile_waits > 0 ? status.ignored : 0);
    const uint64_t diverted = felt & ~status.blocked & process_->sleepers_signals();
    return (diverted & kRoutineSignals) != 0 ||
           ((diverted & signal_bit(SIGCHLD)) != 0 && files_.has_children());
}

void PolledThread::never_stop_again() {
    next_stop_ = INT64_MAX;
    refuse(
        "has a thread whose system calls a ptrace stop would cut short; allow perf_event_open, which needs "
        "no stop");
}

void PolledThread::refuse(std::string_view reason) {
    if (!polling_.samples.wants_refusal()) return;
    const std::string name = status_field(pid(), "Name");
    if (!name.empty()) polling_.samples.refuse(fmt::format("{} (process {}) {}", name, pid(), reason));
}

void PolledThread::copy(const StoppedThread& thread) {
    StackSample& sample = stop_->sample;
    sample.monotonic_ns = monotonic_now();
    sample.state = thread.was_in_kernel() ? ThreadState::kKernel : ThreadState::kUser;
    sample.registers = thread.frame();
    if (thread.has_new_program()) process_->read_code(tid_);
    copy_stack(sample);
    stop_->sums = TaskFiles::has_schedstat() ? files_.schedstat() : ledger_.sums;
}

void PolledThread::released(Disturbance disturbance) {
    const int64_t now = monotonic_now();
    Stop stop = *std::exchange(stop_, std::nullopt);
    if (!stop.sums) return;
    StackSample& sample = stop.sample;
    const int64_t delay = stop.sums->run_delay_ns - ledger_.sums.run_delay_ns;
    // The last run delay tells whether it was already waiting when the poller woke.
    const bool was_running =
        stop.was_on_cpu || delay <= sample.monotonic_ns - stop.round_start + kMostHiddenCost / 4;
    ledger_.advance(sample.monotonic_ns, *stop.sums);
    charge_stop(stop, delay, was_running, now);

    const int64_t period = polling_.pace.period();
    if (disturbance == Disturbance::kBeyondRepair) {
        never_stop_again();
    } else if (disturbance == Disturbance::kCompleted) {
        // Luge's death during such a stop would leave the call cut short, so make them rare.
        pause_ = std::clamp(2 * pause_, period, 4 * period);
        next_stop_ = now + pause_;
    } else {
        pause_ -= pause_ / 16;
        // Leave a debugger room to attach.
        next_stop_ = now + std::min(2 * attached_, 20 * kMs);
    }

    hide_detour(sample);
    sample.regions = process_->code_with(tid_, sample.registers.values[FrameRegisters::kAddress]);
    if (ledger_.luges >= period / 4) {
        StackSample held = sample_at(sample.monotonic_ns);
        held.is_luges = true;
        report(std::move(held), ThreadState::kWaiting, ledger_.luges);
    }
    if (ledger_.waiting >= period / 4) report(sample, ThreadState::kWaiting, ledger_.waiting);
    // A preempted thread is an unbiased sample only if the tick has preempted it. One that sleeps or wakes
    // others is preempted soon after that, so its address says little.
    if (!was_running && !(stop.has_not_slept && sample.state == ThreadState::kUser)) return;
    sample.weight = ledger_.take_cpu(period);
    polling_.samples.add(std::move(sample));
}

// Moves what the stop has cost the thread to Luge's account.
void PolledThread::charge_stop(const Stop& stop, int64_t delay, bool was_running, int64_t now) {
    const int64_t before = ledger_.luges;
    // If the thread's only sleep was the last stop, the rest of its time is that stop's cost, or was stolen
    // by the host.
    if (stop.has_not_slept) {
        const int64_t rest = ledger_.blocked - blocked_;
        const int64_t cost = std::min(rest, attached_ + kMostHiddenCost);
        TimeLedger::move(cost, ledger_.blocked, ledger_.luges);
        TimeLedger::move(rest - cost, ledger_.blocked, ledger_.waiting);
    }
    if (was_running && stop.shares_core)
        TimeLedger::move(std::min(delay, stop.asked - stop.round_start + kMostHiddenCost / 4),
                         ledger_.waiting, ledger_.luges);
    voluntary_switches_ = stop.status.voluntary_switches;
    blocked_ = ledger_.blocked;
    attached_ = now - stop.asked;
    TimeLedger::move(now - ledger_.time, ledger_.blocked, ledger_.luges);
    polling_.pace.note_stop(ledger_.luges - before);
}

StackSample PolledThread::sample_at(int64_t time) const {
    return {.pid = pid(), .tid = tid_, .monotonic_ns = time, .regions = process_->code()};
}

void PolledThread::report(StackSample sample, ThreadState state, int64_t& account) {
    sample.state = state;
    sample.weight = TimeLedger::take(account);
    if (sample.weight > 0) polling_.samples.add(std::move(sample));
}

void PolledThread::report_unattributed(int64_t least) {
    // Unless the poller interrupts threads, perf's samples stand for this time.
    if (!polling_.interrupts) ledger_.cpu = ledger_.waiting = 0;
    if (ledger_.cpu >= least) report(sample_at(ledger_.time), ThreadState::kUser, ledger_.cpu);
    if (ledger_.waiting >= least) report(sample_at(ledger_.time), ThreadState::kWaiting, ledger_.waiting);
}

}  // namespace luge::recorder
