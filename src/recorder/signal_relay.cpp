#include "recorder/signal_relay.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "support/error.h"

namespace luge::recorder {
namespace {

// A fault of Luge's own still ends it: the kernel unblocks that signal.
sigset_t all_signals() {
    sigset_t signals;
    sigfillset(&signals);
    return signals;
}

sigset_t only(int signal) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, signal);
    return signals;
}

bool take_if_pending(int signal) {
    const sigset_t wanted = only(signal);
    const timespec at_once{};
    return sigtimedwait(&wanted, nullptr, &at_once) == signal;
}

bool is_job_control_stop(int signal) { return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU; }

[[noreturn]] void be_witness(int socket) {
    prctl(PR_SET_NAME, "signal-witness");  // or `killall luge` would look like a signal for the group
    dup2(socket, 0);
    close_range(1, ~0U, 0);
    for (char signal = 0; read(0, &signal, 1) == 1;) {
        const char got = take_if_pending(signal) ? 1 : 0;
        if (write(0, &got, 1) != 1) break;
    }
    _exit(0);
}

}  // namespace

SignalRelay::SignalRelay() {
    const sigset_t signals = all_signals();
    pthread_sigmask(SIG_BLOCK, &signals, &original_mask_);
    // If it were ignored, the program's status would be thrown away.
    struct sigaction by_default {};
    sigaction(SIGCHLD, &by_default, &original_child_action_);

    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        throw Error("cannot make a socket: {}", errno_text());
    witness_ = File(ends[0]);
    const File other_end(ends[1]);
    witness_pid_ = fork();
    if (witness_pid_ < 0) throw Error("cannot start a process: {}", errno_text());
    if (witness_pid_ == 0) {
        witness_ = {};
        be_witness(other_end.descriptor());
    }
}

SignalRelay::~SignalRelay() {
    kill(witness_pid_, SIGKILL);
    waitpid(witness_pid_, nullptr, 0);
    if (unreaped_pid_ != 0) waitpid(unreaped_pid_, nullptr, 0);
}

void SignalRelay::restore_in_child() const {
    sigaction(SIGCHLD, &original_child_action_, nullptr);
    sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

bool SignalRelay::witness_got(int signal) const {
    auto byte = static_cast<char>(signal);
    return witness_.write({&byte, 1}) && TEMP_FAILURE_RETRY(read(witness_.descriptor(), &byte, 1)) == 1 &&
           byte != 0;
}

// The kernel signals the newest member of a group first, so the witness has the signal before Luge does.
bool SignalRelay::reached_program(int pid, int signal) const {
    if (!witness_got(signal) || getpgid(pid) != getpgrp()) return false;
    // One more that came meanwhile may have merged with the first at the witness.
    while (signal < SIGRTMIN && take_if_pending(signal)) witness_got(signal);
    return true;
}

int SignalRelay::relay_to(int pid) {
    const sigset_t signals = all_signals();
    bool asked_to_stop = false;
    for (;;) {
        siginfo_t child{};
        if (waitid(P_PID, pid, &child, WEXITED | WNOHANG | WNOWAIT) != 0 || child.si_pid != 0) {
            unreaped_pid_ = pid;
            return child.si_code == CLD_EXITED ? W_EXITCODE(child.si_status, 0)
                                               : W_EXITCODE(0, child.si_status);
        }
        if (waitid(P_PID, pid, &child, WSTOPPED | WNOHANG) == 0 && child.si_pid != 0) {
            // The shell waits for Luge to stop. Whoever sent SIGSTOP to the program alone may well wake it
            // alone.
            if (is_job_control_stop(child.si_status) || std::exchange(asked_to_stop, false))
                take_default_action(child.si_status);
        }
        siginfo_t signal{};
        if (sigwaitinfo(&signals, &signal) < 0 || (signal.si_signo == SIGCHLD && signal.si_code > 0))
            continue;
        asked_to_stop = is_job_control_stop(signal.si_signo) || (asked_to_stop && signal.si_signo != SIGCONT);
        if (reached_program(pid, signal.si_signo)) continue;
        if (signal.si_code == SI_QUEUE)
            sigqueue(pid, signal.si_signo, signal.si_value);
        else
            kill(pid, signal.si_signo);
    }
}

void take_default_action(int signal) {
    std::signal(signal, SIG_DFL);
    raise(signal);
    const sigset_t signals = only(signal);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace luge::recorder
