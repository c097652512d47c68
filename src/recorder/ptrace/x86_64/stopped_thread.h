// A thread in a ptrace stop, and the repair of what the stop did to its system call.
#pragma once

#include <sys/user.h>

#include "binary/frame_rules.h"
#include "recorder/ptrace/x86_64/cut_transfer.h"

namespace luge::recorder {

enum class Disturbance : uint8_t {
    kNone,
    kRestarted,     // a wait had failed with EINTR, or a call that was probably whole goes on
    kCompleted,     // a transfer had been cut short, or an exec of its privileges
    kBeyondRepair,  // the call may have returned early, as it would after Ctrl-Z and `fg`
};

// What is known of a thread's system call from before the stop.
struct EarlierWait {
    int64_t since = 0;        // by CLOCK_MONOTONIC; it began then or earlier
    bool was_asleep = false;  // until the stop, so that has ended the call
    std::optional<Remainder::Control> control;
};

// A call in which a running thread was seen asleep, and which it may not have left yet.
struct LastSleep {
    SystemCall call;
    int64_t earliest_start = 0;
};

class StoppedThread {
public:
    // `signal` is the one that the thread is about to be given, or 0.
    StoppedThread(int pid, int tid, int signal);
    // False if the thread has been killed.
    explicit operator bool() const { return is_alive_; }

    // Repairs the system call with one write of the registers, after which the thread needs no tracer.
    // Without `wait`, time limits start afresh.
    Disturbance repair(const std::optional<EarlierWait>& wait, const LastSleep& sleep = {}) const;

    // The thread as it was before its system call was repaired.
    bool was_in_kernel() const { return static_cast<long>(registers_.orig_rax) >= 0; }
    bool has_new_program() const;
    binary::FrameRegisters frame() const;

private:
    void resume_wait(const std::optional<EarlierWait>& wait) const;
    Disturbance repair_result(const std::optional<EarlierWait>& wait, const LastSleep& sleep) const;
    std::optional<Remainder> whole_transfer(const SystemCall& call) const;
    bool will_run_handler() const;
    bool has_own_filter() const;
    Disturbance repair_exec() const;

    const int pid_, tid_, signal_;
    user_regs_struct registers_{};
    bool is_alive_;
};

}  // namespace luge::recorder
