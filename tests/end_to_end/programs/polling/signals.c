// Takes signals of all kinds while it runs, and counts those that are lost, doubled, changed or felt wrongly.
#include "stress.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>

static volatile long received, wrong;
static volatile pid_t sender;
static char* page;

static void handle(int signal, void (*handler)(int, siginfo_t*, void*)) {
    sigaction(signal, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
}

static void report(const char* name) {
    printf("%s %ld\n", name, wrong);
    fflush(stdout);
    received = wrong = 0;
}

static void on_queued(int signal, siginfo_t* info, void* context) {
    if (received == 0) sender = info->si_pid;
    wrong += info->si_code != SI_QUEUE || info->si_pid != sender || info->si_value.sival_int != received++;
}

static void take_queued(void) {
    enum { kCount = 5000 };
    handle(SIGRTMIN, on_queued);
    const pid_t child = fork();
    for (int i = 0; child == 0; i++) {
        if (i == kCount) _exit(0);
        while (sigqueue(getppid(), SIGRTMIN, (union sigval){i}) != 0) usleep(100);
        spin(30e-6);
    }
    while (waitpid(child, NULL, WNOHANG) == 0) continue;
    wrong += received != kCount || sender != child;
    report("queued");
}

static void on_fault(int signal, siginfo_t* info, void* context) {
    wrong += info->si_code != SEGV_ACCERR || info->si_addr != page;
    received++;
    mprotect(page, 1, PROT_WRITE);
}

static void take_faults(void) {
    page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, on_fault);
    long faults = 0;
    for (const double end = cpu_seconds() + 0.2; cpu_seconds() < end; faults++) {
        *(volatile char*)page = 1;
        mprotect(page, 1, PROT_NONE);
    }
    wrong += received != faults;
    report("faults");
}

static void start_timer(long microseconds) {
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

// A traced thread is woken even by a signal that it ignores.
static void take_ignored(void) {
    sigset_t none;
    sigemptyset(&none);
    signal(SIGALRM, SIG_IGN);
    const pid_t child = fork();
    if (child == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (child == 0) kill(getppid(), SIGALRM), kill(getppid(), SIGWINCH), usleep(20);
    for (const double end = cpu_seconds() + 0.15; cpu_seconds() < end; spin(20e-6))
        wrong += sigtimedwait(&none, NULL, &(struct timespec){.tv_nsec = 20000}) < 0 && errno != EAGAIN;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    report("ignored");
}

static void on_alarm(int signal, siginfo_t* info, void* context) { received++; }

// Nobody reads the pipe, so only the handler ends these writes.
static void cut_writes(void) {
    static char bytes[1 << 20];
    handle(SIGALRM, on_alarm);
    start_timer(300);
    for (const double end = cpu_seconds() + 0.15; cpu_seconds() < end;) {
        int ends[2];
        MUST(pipe(ends) == 0);
        const long before = received;
        wrong += write(ends[1], bytes, sizeof bytes) == sizeof bytes || received == before;
        close(ends[0]);
        close(ends[1]);
    }
    start_timer(0);
    report("handled");
}

static void stop_and_continue(void) {
    volatile long* turns = mmap(NULL, sizeof *turns, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const pid_t child = fork();
    if (child == 0) prctl(PR_SET_PDEATHSIG, SIGKILL), grow_up();
    while (child == 0) ++*turns;
    for (int round = 0, status = 0; round < 150; round++) {
        for (const long before = *turns; *turns == before;) usleep(500);
        kill(child, SIGSTOP);
        wrong += waitpid(child, &status, WUNTRACED) != child || status != W_STOPCODE(SIGSTOP);
        const long at_stop = *turns;
        usleep(500);
        wrong += *turns != at_stop || waitpid(child, &status, WUNTRACED | WNOHANG) != 0;
        kill(child, SIGCONT);
        wrong += waitpid(child, &status, WCONTINUED) != child || !WIFCONTINUED(status);
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    report("stops");
}

int main(void) {
    prctl(PR_SET_TIMERSLACK, 1);
    grow_up();
    take_queued();
    take_faults();
    take_ignored();
    cut_writes();
    stop_and_continue();
}
