// What the programs that stress the poller share. Each prints how many things went wrong, by kind.
#pragma once

#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MUST(condition) \
    if (!(condition)) fprintf(stderr, "line %d: %s: %m\n", __LINE__, #condition), exit(1)

static inline double seconds_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// Work is measured in CPU time, so that a loaded machine takes as many samples.
static inline double cpu_seconds(void) { return seconds_on(CLOCK_THREAD_CPUTIME_ID); }

static inline void spin(double seconds) {
    for (const double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        for (volatile int turn = 0; turn < 2000; turn++) continue;
}

// The poller leaves young processes alone.
static inline void grow_up(void) { spin(0.025); }
