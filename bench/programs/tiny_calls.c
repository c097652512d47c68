// Usage: tiny_calls [--clock] CALLS THREADS. Each thread calls a tiny function, or with --clock reads the
// time-stamp counter twice, CALLS times. Prints the nanoseconds until all have finished.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <x86intrin.h>

#ifdef __clang__
#define KEEP_CALL __attribute__((noinline))
#else
#define KEEP_CALL __attribute__((noipa))
#endif

static long calls;
static __thread volatile unsigned long sink;

KEEP_CALL unsigned long tiny(unsigned long x) {
    sink = x;
    return x * 2654435761U + 1;
}

static void* call_tiny(void* unused) {
    unsigned long x = 1;
    for (long left = calls; left > 0; left--) x = tiny(x);
    return unused;
}

static void* read_clock(void* unused) {
    for (long left = calls; left > 0; left--) {
        sink = __rdtsc();
        sink = __rdtsc();
    }
    return unused;
}

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

#ifdef XRAY
// XRay's flight recorder neither starts nor writes its log unless the program asks.
int start_xray(const char* mode, const char* options) __asm__("__xray_log_init_mode");
int patch_xray(void) __asm__("__xray_patch");
int finish_xray(void) __asm__("__xray_log_finalize");
int flush_xray(void) __asm__("__xray_log_flushLog");
#endif

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    void* (*loop)(void*) = strcmp(argv[1], "--clock") == 0 ? read_clock : call_tiny;
    calls = atol(argv[argc - 2]);
    int count = atoi(argv[argc - 1]);
    pthread_t threads[count];
#ifdef XRAY
    int is_flight_recorder = getenv("XRAY_FDR_OPTIONS") != NULL;
    if (is_flight_recorder) {
        start_xray("xray-fdr", "");
        patch_xray();
    }
#endif

    long start = now();
    for (int i = 1; i < count; i++) {
        if (pthread_create(&threads[i], NULL, loop, NULL) != 0) return 1;
    }
    loop(NULL);
    for (int i = 1; i < count; i++) pthread_join(threads[i], NULL);
    printf("%ld\n", now() - start);

#ifdef XRAY
    if (is_flight_recorder) {
        finish_xray();
        flush_xray();
    }
#endif
    return 0;
}
