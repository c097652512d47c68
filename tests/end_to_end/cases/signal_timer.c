// case: A 20 kHz timer interrupts a loop of short calls, and its handler calls a function too.
// calls: step=200000 mix=200000
// paths-all: main;step;mix=200000
// also: no-rseq
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#define FN __attribute__((noinline, used))
static volatile sig_atomic_t ticks;
static volatile unsigned sink;

FN void tick_work(void) { ticks++; }
FN void on_tick(int sig) {
    tick_work();
    sink = sig;
}
FN unsigned mix(unsigned h) {
    sink = h;
    return h * 2654435761u + 7;
}
FN unsigned step(unsigned h, unsigned i) { return mix(h ^ i) >> 1; }

int main(void) {
    struct sigaction sa = {.sa_handler = on_tick, .sa_flags = SA_RESTART};
    sigaction(SIGALRM, &sa, 0);
    struct itimerval fast = {{0, 50}, {0, 50}}, off = {{0, 0}, {0, 0}};
    setitimer(ITIMER_REAL, &fast, 0);
    unsigned h = 1;
    for (unsigned i = 0; i < 200000; i++) h = step(h, i);
    while (ticks < 100) {
    }
    sigset_t alarm_only;
    sigemptyset(&alarm_only);
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm_only, 0);
    setitimer(ITIMER_REAL, &off, 0);
    printf("hash=%u\n", h);
    fprintf(stderr, "calls: tick_work=%d\n", (int)ticks);
    return 0;
}
