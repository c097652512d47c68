// Spends its time in known ways, and prints each stage's time on the CPU by its own clock, in nanoseconds.
#include "../cases/case.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>

#define CHURN(value, times) __asm__ volatile(".rept " #times "\n imul %0, %0\n .endr" : "+r"(value))

static long cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

FN long tiny(long value) {
    CHURN(value, 100);
    return value;
}

FN long small(long value) {
    CHURN(value, 200);
    return value;
}

FN long calls_tiny(long value) {
    for (int i = 0; i < 3000000; i++) value = tiny(value);
    return value;
}

FN long calls_both(long value) {
    for (int i = 0; i < 1000000; i++) value = small(tiny(value));
    return value;
}

static inline __attribute__((always_inline)) long inlined(long value) {
    CHURN(value, 300);  // the hottest line
    return value;
}

FN long computes(long value) {
    for (volatile int i = 0; i < 500000; i++) {  // the hottest loop
        value = inlined(value);
        CHURN(value, 100);  // the second line
    }
    return value;
}

FN long scans(long value) {
    static char text[1 << 16];
    memset(text, 'a', sizeof text - 1);
    for (int i = 0; i < 200000; i++) {
        __asm__ volatile("" : : "r"(text) : "memory");
        value += (long)strlen(text);
    }
    return value;
}

FN long asks_kernel(long value) {
    struct stat status;
    for (int i = 0; i < 200000; i++) value += fstatat(AT_FDCWD, "/usr/./lib/../bin/../lib/.", &status, 0);
    return value;
}

static void ignore(int signal) { (void)signal; }

FN long suspends(long value) {
    sigset_t none;
    sigemptyset(&none);
    signal(SIGALRM, ignore);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300000}, NULL);
    sigsuspend(&none);
    return value + 1;
}

#define STAGE(name)                                      \
    if (count == 1 || strstr(words[1], #name) != NULL) { \
        const long start = cpu_ns();                     \
        sink = name(sink);                               \
        printf(#name " %ld\n", cpu_ns() - start);        \
    }

int main(int count, char** words) {
    // For attaching to it.
    if (count > 2) getchar();
    STAGE(calls_tiny)
    STAGE(calls_both)
    STAGE(computes)
    STAGE(scans)
    STAGE(asks_kernel)
    STAGE(suspends)
}
