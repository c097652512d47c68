/* Tells a loop that only waits, by spinning, yielding or sleeping between its polls, from one that computes
 * between them. The time between two polls cannot tell, since the thread may not have been running. */
#include <time.h>

#include "adapters/mpi/functions.h"

/* The loop's own instructions take less. */
#define LEAST_WORK_NS 3000
/* The CPU clock costs a system call, so it is read no more often than this. */
#define CPU_CLOCK_INTERVAL_NS 20000
/* Falling asleep and waking up again takes less CPU time. */
#define MOST_SWITCH_NS 200000

static __thread struct {
    int64_t stopped; /* the thread's latest poll */
    int64_t read;    /* when `cpu` was */
    int64_t cpu;
} latest;

static int64_t now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

void start_poll(luge_call_t* call) {
    const int64_t gap = now(CLOCK_MONOTONIC) - latest.stopped;
    if (gap < LEAST_WORK_NS || latest.stopped == 0) return;
    if (gap > CPU_CLOCK_INTERVAL_NS) {
        const int64_t busy = now(CLOCK_THREAD_CPUTIME_ID) - latest.cpu - (latest.stopped - latest.read);
        if (busy < gap / 2 && busy < MOST_SWITCH_NS) return;
    }
    luge_note_uint(&call->events, "after_work", 1);
}

void stop_poll(void) {
    latest.stopped = now(CLOCK_MONOTONIC);
    if (latest.stopped - latest.read < CPU_CLOCK_INTERVAL_NS) return;
    latest.cpu = now(CLOCK_THREAD_CPUTIME_ID);
    latest.read = latest.stopped = now(CLOCK_MONOTONIC);
}
