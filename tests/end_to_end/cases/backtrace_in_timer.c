// case: A fast timer takes backtraces wherever it lands in a loop of short calls; each must reach the same outermost frames.
// calls: spin=1
// also: no-rseq
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#define FN __attribute__((noinline, used))
static volatile sig_atomic_t taken, broken;
static volatile unsigned sink;
static void* outermost;

static void on_tick(int sig) {
    void* frames[32];
    int n = backtrace(frames, 32);
    broken += frames[n - 1] != outermost;
    taken += sig != 0;
}

FN unsigned mix(unsigned h) {
    sink = h;
    return h * 2654435761u + 7;
}
FN void spin(void) {
    while (taken < 2000) sink = mix(sink);
}

int main(void) {
    void* frames[32];
    outermost = frames[backtrace(frames, 32) - 1];
    signal(SIGALRM, on_tick);
    struct itimerval fast = {{0, 200}, {0, 200}}, off = {{0, 0}, {0, 0}};
    setitimer(ITIMER_REAL, &fast, 0);
    spin();
    setitimer(ITIMER_REAL, &off, 0);
    printf("broken backtraces: %d\n", (int)broken);
    return 0;
}
