// Usage: group_leader [raw]. Makes sure that it leads its process group, as a shell does. Then does what only a leader on a terminal can, through the C
// library's functions or through its `syscall`, and says what came of each.
#include "../cases/case.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>

static int is_raw;
#define CALL(name, ...) (is_raw ? syscall(SYS_##name, ##__VA_ARGS__) : name(__VA_ARGS__))
#define SHOW(fact) printf("%s: %d\n", #fact, fact)

static volatile sig_atomic_t signals;
static void count(int signal) { signals++; }

static pid_t foreground(int terminal) {
    pid_t group = 0;
    return CALL(ioctl, terminal, TIOCGPGRP, &group) == 0 ? group : -1;
}

int main(int argc, char** argv) {
    is_raw = argc > 1;
    const pid_t self = getpid();
    const int terminal = open("/dev/tty", O_RDWR);
    // The shell may set the foreground once more for the next command, which opens the gate.
    REQUIRE(open("gate", O_RDONLY) >= 0);
    SHOW(CALL(setpgid, 0, 0) == 0 && CALL(getpgrp) == self);
    SHOW(CALL(getpgid, self) == self);
    SHOW(CALL(getpgid, -1) == -1 && errno == ESRCH);
    SHOW(foreground(terminal) == self && tcgetpgrp(terminal) == self && foreground(-1) == -1);
    SHOW(setsid() == -1 && errno == EPERM);

    // As a shell does, it gives the terminal to a job and takes it back.
    signal(SIGTTOU, SIG_IGN);
    pid_t child = fork();
    while (child == 0) pause();
    SHOW(CALL(setpgid, 0, 0) == 0 && CALL(setpgid, child, 0) == 0 && CALL(getpgid, child) == child);
    SHOW(tcsetpgrp(terminal, child) == 0 && foreground(terminal) == child);
    SHOW(CALL(ioctl, terminal, TIOCSPGRP, &self) == 0 && foreground(terminal) == self);
    SHOW(CALL(ioctl, terminal, TIOCSPGRP, (void*)8) == -1 && errno == EFAULT);
    char line[16];
    SHOW(read(terminal, line, sizeof line) == sizeof "typed");

    SHOW(CALL(setpgid, child, self) == 0 && CALL(getpgid, child) == self);
    const int nicer = MIN(getpriority(PRIO_PROCESS, 0) + 1, PRIO_MAX - 1);
    SHOW(CALL(setpriority, PRIO_PGRP, self, nicer) == 0 && getpriority(PRIO_PROCESS, child) == nicer);
    kill(child, SIGKILL);
    SHOW(CALL(wait4, -self, NULL, 0, NULL) == child);
    if ((child = fork()) == 0) _exit(getpgrp() == self);
    siginfo_t end = {0};
    SHOW(waitid(P_PGID, self, &end, WEXITED) == 0 && end.si_pid == child && end.si_status == 1);

    signal(SIGWINCH, count);
    SHOW(CALL(kill, -self, SIGWINCH) == 0 && signals == 1);
    SHOW(killpg(self, SIGWINCH) == 0 && signals == 2);
}
