// case: A timer handler leaves by siglongjmp a thousand times, wherever it lands in a loop of short calls; later calls are all kept.
// calls: storm=1000 afterwards=300000
// paths: main;storm=1000
// paths-all: main;afterwards=300000
// also: fortify no-rseq
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#define FN __attribute__((noinline, used))
static sigjmp_buf back;
static volatile unsigned sink;

static void on_tick(int sig) { siglongjmp(back, sig); }

FN unsigned mix(unsigned h) {
    sink = h;
    return h * 2654435761u + 7;
}
FN unsigned afterwards(unsigned h) {
    sink = h;
    return h * 31 + 1;
}
FN void storm(void) {
    struct itimerval once = {{0, 0}, {0, 100}};
    setitimer(ITIMER_REAL, &once, 0);
    for (;;) sink = mix(sink);
}

int main(void) {
    signal(SIGALRM, on_tick);
    for (volatile int i = 0; i < 1000; i++)
        if (!sigsetjmp(back, 1)) storm();
    unsigned h = 1;
    for (int i = 0; i < 300000; i++) h = afterwards(h);
    printf("%u\n", h);
    return 0;
}
