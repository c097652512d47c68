#include "recorder/launch/signal_relay.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recorder/launch/held_threads.h"

namespace luge::recorder {
namespace {

// A fault of Luge's own still ends it: the kernel unblocks that signal.
sigset_t all_signals() {
    sigset_t signals;
    sigfillset(&signals);
    return signals;
}

bool is_job_control_stop(int signal) { return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU; }

// A stop cancels a pending SIGCONT, and the other way round. So a later SIGCONT, such as the witness sends,
// may hide a stop, and takes the earlier one's place.
bool is_cancelled(int signal) {
    sigset_t pending;
    sigpending(&pending);
    if (is_job_control_stop(signal)) return sigismember(&pending, SIGCONT) == 1;
    return signal == SIGCONT && (sigismember(&pending, SIGTSTP) == 1 || sigismember(&pending, SIGTTIN) == 1 ||
                                 sigismember(&pending, SIGTTOU) == 1 || sigismember(&pending, SIGCONT) == 1);
}

// Whether the job, or a group that the program has made, is in the terminal's foreground.
bool has_terminal(int pid) {
    const File terminal(open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    const int foreground = terminal ? tcgetpgrp(terminal.descriptor()) : -1;
    return foreground > 0 && (foreground == getpgrp() || foreground == getpgid(pid));
}

bool is_from(const siginfo_t& signal, int pid) {
    return (signal.si_code == SI_USER || signal.si_code == SI_QUEUE) && signal.si_pid == pid;
}

}  // namespace

SignalRelay::SignalRelay() {
    const sigset_t signals = all_signals();
    pthread_sigmask(SIG_BLOCK, &signals, &original_mask_);
    // If it were ignored, the program's status would be thrown away.
    struct sigaction by_default {};
    sigaction(SIGCHLD, &by_default, &original_child_action_);
    witness_.emplace();
}

SignalRelay::~SignalRelay() {
    if (unreaped_pid_ != 0) waitpid(unreaped_pid_, nullptr, 0);
}

void SignalRelay::restore_in_child() const {
    sigaction(SIGCHLD, &original_child_action_, nullptr);
    sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

void SignalRelay::pass_on(const siginfo_t& signal, int pid) const {
    const int number = signal.si_signo;
    // The kernel signals the newest member of a group first, so the witness has the signal before Luge does.
    const bool is_for_group = witness_->got(number);
    if (is_for_group && (is_from(signal, pid) || getpgid(pid) == getpgrp())) {
        // One more that came meanwhile may have merged with the first at the witness.
        while (number < SIGRTMIN && take_if_pending(number)) witness_->got(number);
        return;
    }
    // The witness may have lost a cancelled one before it was asked.
    if (is_from(signal, witness_->pid()) || is_cancelled(number)) return;
    const int receiver = is_from(signal, pid) ? getppid() : pid;
    if (receiver == 0) return;  // a parent outside the pid namespace
    if (signal.si_code == SI_QUEUE)
        sigqueue(receiver, number, signal.si_value);
    else
        kill(receiver, number);
}

void SignalRelay::stop_with(int pid, int signal) const {
    const HeldThreads::Bar bar;
    witness_->wake_with(pid);
    take_default_action(signal);
    witness_->wake_with(0);
}

int SignalRelay::relay_to(int pid) {
    const sigset_t signals = all_signals();
    bool asked_to_stop = false;
    for (;;) {
        siginfo_t child{};
        // The poller's ptrace stops show here too, and must be left to it.
        if (waitid(P_PID, pid, &child, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) != 0 ||
            (child.si_pid != 0 && child.si_code != CLD_STOPPED && child.si_code != CLD_TRAPPED)) {
            unreaped_pid_ = pid;
            const timespec at_once{};
            for (siginfo_t signal{}; sigtimedwait(&signals, &signal, &at_once) > 0;)
                if (is_from(signal, pid)) pass_on(signal, pid);
            return child.si_code == CLD_EXITED ? W_EXITCODE(child.si_status, 0)
                                               : W_EXITCODE(0, child.si_status);
        }
        if (child.si_code == CLD_STOPPED && waitid(P_PID, pid, &child, WSTOPPED | WNOHANG) == 0 &&
            child.si_code == CLD_STOPPED) {
            // The shell waits for Luge to stop. Away from a terminal, Luge goes on after a SIGSTOP for the
            // program alone, so that the trace can be read and saved meanwhile.
            if (is_job_control_stop(child.si_status) || std::exchange(asked_to_stop, false) ||
                has_terminal(pid))
                stop_with(pid, child.si_status);
        }
        siginfo_t signal{};
        if (sigwaitinfo(&signals, &signal) < 0 || (signal.si_signo == SIGCHLD && signal.si_code > 0))
            continue;
        asked_to_stop = is_job_control_stop(signal.si_signo) || (asked_to_stop && signal.si_signo != SIGCONT);
        pass_on(signal, pid);
    }
}

void take_default_action(int signal) {
    std::signal(signal, SIG_DFL);
    raise(signal);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, signal);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace luge::recorder
