// The subject of poller_test.cpp. It waits for a byte of input before it starts, and again before it ends.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long nanos_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

// Each burst function has a section of its own, whose bounds the linker gives.
#define BURST(name)                                                           \
    extern const char __start_##name##_code[], __stop_##name##_code[];        \
    __attribute__((noinline, section(#name "_code"))) void name(long turns) { \
        for (volatile long turn = 0; turn < turns; turn++) continue;          \
    }
BURST(after_sleep)
BURST(before_sleep)

static long cpu_time_of(void (*burst)(long), long turns) {
    const long start = nanos_on(CLOCK_THREAD_CPUTIME_ID);
    burst(turns);
    return nanos_on(CLOCK_THREAD_CPUTIME_ID) - start;
}

// A short burst right after a sleep is what a careless weight gets wrong.
static void split(void) {
    const long start = nanos_on(CLOCK_MONOTONIC);
    const long turns_in_100us = 2000000L * 100000 / cpu_time_of(before_sleep, 2000000);
    long first = 0, second = 0;
    while (first + second < 1000000000) {
        first += cpu_time_of(after_sleep, 3 * turns_in_100us);
        second += cpu_time_of(before_sleep, 9 * turns_in_100us);
        usleep(500);
    }
    printf("%ld %ld %ld %ld %ld %ld %ld %ld\n", (long)__start_after_sleep_code, (long)__stop_after_sleep_code,
           first, (long)__start_before_sleep_code, (long)__stop_before_sleep_code, second,
           nanos_on(CLOCK_THREAD_CPUTIME_ID), nanos_on(CLOCK_MONOTONIC) - start);
}

static void* wait_for_ever(void* unused) {
    pause();
    return unused;
}

static void crowd(void) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 64 << 10);
    int count = 0;
    for (pthread_t thread; count < 1000 && pthread_create(&thread, &small, wait_for_ever, NULL) == 0;)
        count++;
    printf("%d\n", count);
}

// Leaves the last wait to a grandchild, which has loaded a library.
static void descend(char* program) {
    if (fork() == 0) {
        if (fork() == 0) execl(program, program, "load", NULL);
        wait(NULL);
        _exit(0);
    }
    wait(NULL);
    _exit(0);
}

int main(int argc, char** argv) {
    char byte = 0;
    if (argc != 2 || (strcmp(argv[1], "load") != 0 && read(0, &byte, 1) != 1)) return 1;
    if (strcmp(argv[1], "split") == 0) split();
    if (strcmp(argv[1], "crowd") == 0) crowd();
    if (strcmp(argv[1], "descend") == 0) descend(argv[0]);
    if (strcmp(argv[1], "load") == 0) {
        usleep(20000);
        void* library = dlopen("libm.so.6", RTLD_NOW);
        printf("%d %ld\n", getpid(), (long)dlsym(library, "cbrt"));
    }
    fflush(stdout);
    return read(0, &byte, 1) < 0;
}
