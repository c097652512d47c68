#include "recorder/launch/program_group.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

namespace luge::recorder {
namespace {

bool is_pipe(int descriptor) {
    struct stat status {};
    return fstat(descriptor, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

// A pending SIGKILL shows long before a large process is gone.
bool has_pending_kill(int pid) {
    std::ifstream status(fmt::format("/proc/{}/status", pid));
    for (std::string word; status >> word && word != "ShdPnd:";) continue;
    uint64_t pending = 0;
    status >> std::hex >> pending;
    return (pending >> (SIGKILL - 1) & 1) != 0;
}

// Tells a SIGKILL for the job's group from one for the witness alone.
bool is_killed_too(int luge) {
    constexpr int kLongestWaitMs = 200;
    for (int waited = 0; waited < kLongestWaitMs; waited++, usleep(1000))
        if (getppid() != luge || has_pending_kill(luge)) return true;
    return false;
}

bool is_program_in_job(int job) { return getpgid(getpgrp()) == job; }

void pass_back(const siginfo_t& signal, int job) {
    if (signal.si_signo == SIGCHLD || (signal.si_code == SI_USER && signal.si_pid == job)) return;
    // Luge stops and goes on when the program does, and a late copy of one could cancel the other.
    const bool is_job_control = is_job_control_stop(signal.si_signo) || signal.si_signo == SIGCONT;
    if (!is_job_control || is_program_in_job(job)) killpg(job, signal.si_signo);
}

// Stops the program's group as the witness was stopped. The bridge leaves that group meanwhile, since the job
// may have been continued already.
void stop_group_with(int witness) {
    const int group = getpgrp();
    if (group == getpid()) return;
    setpgid(0, 0);
    killpg(group, SIGSTOP);
    siginfo_t info{};
    if (waitid(P_PID, witness, &info, WCONTINUED | WNOHANG) == 0 && info.si_pid != 0) killpg(group, SIGCONT);
    setpgid(0, group);
}

}  // namespace

// As the first process of a container, Luge leads group 1, which `kill` takes to mean every process.
bool ProgramGroup::is_needed() { return getpid() > 1 && getpgrp() == getpid(); }

ProgramGroup::ProgramGroup(int program, int bridge)
    : program_(program), terminal_(open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    const bool shares_terminal =
        terminal_ && getsid(0) != getpid() && (is_pipe(STDOUT_FILENO) || is_pipe(STDERR_FILENO));
    if (setpgid(program, program) != 0) return;
    const bool has_bridge = setpgid(bridge, program) == 0;
    has_program_ = has_bridge && !shares_terminal;
    if (has_program_)
        take_terminal();
    else if (setpgid(program, getpgrp()) == 0 && has_bridge)
        alias_ = {.program = program, .job = getpgrp(), .bridge = bridge};
}

bool ProgramGroup::take_terminal() const { return move_terminal(getpgrp(), program_); }

bool ProgramGroup::return_terminal() const { return move_terminal(program_, getpgrp()); }

bool ProgramGroup::move_terminal(int from, int to) const {
    if (!has_program_) return false;
    const int foreground = tcgetpgrp(terminal_.descriptor());
    return foreground == to || (foreground == from && tcsetpgrp(terminal_.descriptor(), to) == 0);
}

void be_bridge(int luge, int witness) {
    prctl(PR_SET_NAME, "signal-bridge");
    close_range(0, ~0U, 0);
    sigset_t signals;
    sigfillset(&signals);
    siginfo_t info{};
    for (siginfo_t signal{};;) {
        if (waitid(P_PID, witness, &info, WEXITED | WSTOPPED | WNOHANG) != 0) break;
        if (info.si_pid == 0) {
            // The C library's `sigwaitinfo` would report SI_TKILL as SI_USER.
            if (syscall(SYS_rt_sigtimedwait, &signals, &signal, nullptr, NSIG / 8) <= 0) continue;
            if (signal.si_code == SI_TKILL && signal.si_pid == getpgrp())
                setpgid(0, 0);  // see channel::GroupAlias
            else
                pass_back(signal, luge);
        } else if (info.si_code != CLD_STOPPED) {
            break;
        } else if (!is_program_in_job(luge)) {
            stop_group_with(witness);
        }
    }
    if (info.si_code == CLD_KILLED && is_killed_too(luge)) kill(0, SIGKILL);
    const timespec at_once{};
    for (siginfo_t signal{}; sigtimedwait(&signals, &signal, &at_once) > 0;) pass_back(signal, luge);
    _exit(0);
}

bool is_job_control_stop(int signal) { return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU; }

}  // namespace luge::recorder
