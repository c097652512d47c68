// Preloaded into luge, this gives it the clocks of another host: a wall clock that is WALL_S seconds off, and a
// monotonic one that gains GAIN_PPM.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int (*true_clock)(clockid_t, struct timespec*);
static long long first, wall_s, gain_ppm;

int clock_gettime(clockid_t clock, struct timespec* time) {
    if (true_clock == NULL) {
        true_clock = dlsym(RTLD_NEXT, "clock_gettime");
        if (strcmp(program_invocation_short_name, "luge") == 0) {
            wall_s = atoll(getenv("WALL_S"));
            gain_ppm = atoll(getenv("GAIN_PPM"));
        }
    }
    const int result = true_clock(clock, time);
    if (clock == CLOCK_REALTIME) time->tv_sec += wall_s;
    if (clock == CLOCK_MONOTONIC) {
        long long ns = time->tv_sec * 1000000000LL + time->tv_nsec;
        if (first == 0) first = ns;
        ns += (ns - first) * gain_ppm / 1000000;
        *time = (struct timespec){ns / 1000000000, ns % 1000000000};
    }
    return result;
}
