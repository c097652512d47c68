// Usage: changing MODE. Calls a tiny function until it is surely demoted, and then in some other way.
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <time.h>

#include "../cases/case.h"

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static inline __attribute__((always_inline)) void spin(long nanoseconds) {
    for (const long end = now() + nanoseconds; now() < end;) continue;
}

FN void work(long nanoseconds) {
    if (nanoseconds > 0) spin(nanoseconds);
    sink = 0;
}

FN void at_first(void) {
    for (int i = 0; i < 20000000; i++) work(0);
    sink = 0;
}

// A choice with a fixed period would take all the long calls or none, and one by a timer nearly only those.
FN void in_a_pattern(void) {
    for (int i = 0; i < 2000000; i++) work(i % 4 == 0 ? 2000 : 0);
    sink = 0;
}

FN void slowly(void) {
    for (int i = 0; i < 20000; i++) work(50000);
    sink = 0;
}

FN void quickly_again(void) {
    for (int i = 0; i < 40000000; i++) work(0);
    sink = 0;
}

// So seldom that timing each call costs a thousandth of the time.
FN void now_and_then_slowly(void) {
    for (int i = 0; i < 30000; i++) {
        work(i % 1000 == 999 ? 400000 : 0);
        spin(30000);
    }
}

static volatile long in_handler;
FN void on_tick(int number) {
    for (int i = 0; i < number; i++) work(0);
    in_handler += number;
}

// The pauses make it choose calls densely again and again, so that signals come in the middle of that.
FN void interrupted(void) {
    long calls = 0;
    signal(SIGALRM, on_tick);
    REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL) == 0);
    for (int round = 0; round < 40; round++) {
        for (int i = 0; i < 500000; i++, calls++) work(0);
        for (int i = 0; i < 4000; i++, calls++) work(5000);
    }
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", calls + in_handler);
}

static jmp_buf catcher;
FN void descend(int depth, int jumps) {
    if (depth > 0)
        descend(depth - 1, jumps);
    else if (jumps)
        longjmp(catcher, 1);
    sink = 0;
}

static void __attribute__((noinline)) try_descending(int jumps) {
    if (_setjmp(catcher) == 0) descend(3, jumps);
}

FN void survive(int jumps) {
    try_descending(jumps);
    sink = 0;
}

FN void jumping(void) {
    for (int i = 0; i < 2000000; i++) survive(i % 2);
    sink = 0;
}

int main(int argc, char** argv) {
    if (strcmp(argv[1], "jumps") == 0) return jumping(), 0;
    if (strcmp(argv[1], "seldom") == 0) return now_and_then_slowly(), 0;
    at_first();
    if (strcmp(argv[1], "pattern") == 0) in_a_pattern();
    if (strcmp(argv[1], "slow") == 0) slowly(), quickly_again();
    if (strcmp(argv[1], "signals") == 0) interrupted();
    return 0;
}
