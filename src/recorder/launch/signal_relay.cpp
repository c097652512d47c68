#include "recorder/launch/signal_relay.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recorder/base/held_threads.h"

namespace luge::recorder {
namespace {

// A fault of Luge's own still ends it: the kernel unblocks that signal.
sigset_t all_signals() {
    sigset_t signals;
    sigfillset(&signals);
    return signals;
}

// A stop cancels a pending SIGCONT, and the other way round. So a later SIGCONT, such as the witness sends,
// may hide a stop, and replaces the earlier SIGCONT.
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
    // If SIGCHLD were ignored, the program's status would be thrown away.
    struct sigaction by_default {};
    sigaction(SIGCHLD, &by_default, &original_child_action_);
    witness_.emplace(ProgramGroup::is_needed());
}

SignalRelay::~SignalRelay() {
    if (unreaped_pid_ != 0) waitpid(unreaped_pid_, nullptr, 0);
}

void SignalRelay::restore_in_child() const {
    sigaction(SIGCHLD, &original_child_action_, nullptr);
    sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

void SignalRelay::place_in_group(int pid) {
    if (witness_->bridge() != 0) group_.emplace(pid, witness_->bridge());
}

void SignalRelay::take_terminal_back() const {
    if (group_) group_->return_terminal();
}

void SignalRelay::pass_on(const siginfo_t& signal, int pid) const {
    const int number = signal.si_signo;
    // The kernel signals the newest member of a group first, so the witness has the signal before Luge does.
    const bool is_for_group = witness_->got(number);
    if (group_ && is_from(signal, witness_->bridge())) return;
    if (is_for_group && (is_apart() || is_from(signal, pid) || getpgid(pid) == getpgrp())) {
        // One more that came meanwhile may have merged with the first at the witness.
        while (number < SIGRTMIN && take_if_pending(number)) witness_->got(number);
        if (!is_apart()) return;
        group_->take_terminal();
        killpg(pid, number);
        return;
    }
    // The witness may have lost a cancelled signal before it was asked.
    if (is_from(signal, witness_->pid()) || is_cancelled(number)) return;
    const int receiver = is_from(signal, pid) ? getppid() : pid;
    if (receiver == 0) return;  // a parent outside the pid namespace
    if (signal.si_code == SI_QUEUE)
        sigqueue(receiver, number, signal.si_value);
    else
        kill(receiver, number);
}

void SignalRelay::follow_stop(int pid, int signal, bool was_asked) const {
    if (is_apart()) {
        // The job may have come to the foreground without a signal. And the kernel ignores Ctrl-Z in the
        // group of a session's leader, where no shell would continue it.
        const bool needed_terminal = signal == SIGTTIN || signal == SIGTTOU;
        if ((needed_terminal && group_->take_terminal()) || (signal == SIGTSTP && getsid(0) == getpid())) {
            killpg(pid, SIGCONT);
            return;
        }
    }
    // The shell waits for Luge to stop. Away from a terminal, Luge goes on after a SIGSTOP for the program
    // alone, so that the trace can be read and saved meanwhile.
    if (is_job_control_stop(signal) || was_asked || has_terminal(pid)) stop_with(pid, signal);
}

void SignalRelay::stop_with(int pid, int signal) const {
    const HeldThreads::Bar bar;
    witness_->wake_with(pid);
    take_default_action(signal);
    witness_->wake_with(0);
}

int SignalRelay::follow_end(int pid, const siginfo_t& end) {
    unreaped_pid_ = pid;
    const sigset_t signals = all_signals();
    const timespec at_once{};
    for (siginfo_t signal{}; sigtimedwait(&signals, &signal, &at_once) > 0;)
        if (is_from(signal, pid)) pass_on(signal, pid);
    witness_->end();
    while (sigtimedwait(&signals, nullptr, &at_once) > 0) continue;  // the bridge's last signals
    if (end.si_code == CLD_EXITED) return W_EXITCODE(end.si_status, 0);
    if (end.si_status == SIGKILL && witness_->was_bridge_killed()) kill(0, SIGKILL);
    return W_EXITCODE(0, end.si_status);
}

int SignalRelay::relay_to(int pid) {
    // A shell's `fg` sends no signal to a job that is running.
    constexpr timespec kTerminalCheckInterval{.tv_nsec = 100'000'000};
    const sigset_t signals = all_signals();
    const bool checks_terminal = is_apart() && group_->has_terminal();
    bool asked_to_stop = false;
    for (;;) {
        if (!is_apart() && witness_->was_bridge_killed()) kill(0, SIGKILL);
        siginfo_t child{};
        // The poller's ptrace stops show here too, and must be left to it.
        if (waitid(P_PID, pid, &child, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) != 0 ||
            (child.si_pid != 0 && child.si_code != CLD_STOPPED && child.si_code != CLD_TRAPPED))
            return follow_end(pid, child);
        const bool is_about_to_go_on = is_apart() && is_pending(SIGCONT);
        if (child.si_code == CLD_STOPPED && !is_about_to_go_on &&
            waitid(P_PID, pid, &child, WSTOPPED | WNOHANG) == 0 && child.si_code == CLD_STOPPED)
            follow_stop(pid, child.si_status, std::exchange(asked_to_stop, false));
        siginfo_t signal{};
        if (sigtimedwait(&signals, &signal, checks_terminal ? &kTerminalCheckInterval : nullptr) < 0) {
            if (checks_terminal) group_->take_terminal();
            continue;
        }
        if (signal.si_signo == SIGCHLD && signal.si_code > 0) continue;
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
