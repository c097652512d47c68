// Causes known numbers of the kernel's events in known functions. Each argument is a step, or `wait`.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef WITH_PHASES
#include <luge/luge.h>
#endif

#define KEPT __attribute__((noipa))
enum { kPage = 4096 };

static volatile long sink;
// Through a pointer, so that it is the C library's.
static void* (*volatile fill)(void*, int, size_t) = memset;

KEPT static char* fresh(long pages) {
    char* memory = mmap(NULL, pages * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) exit(2);
    madvise(memory, pages * kPage, MADV_NOHUGEPAGE);
    return memory;
}

KEPT static void touches(volatile char* memory, long pages) {
    for (long page = 0; page < pages; page++) memory[page * kPage] = 1;
}
KEPT static void fills(char* memory, long pages) {
    fill(memory, 1, pages * kPage);
    sink++;
}
KEPT static void touches_none(void) {
    for (int step = 0; step < 20000000; step++) sink++;
}
KEPT static void long_calls(void) {
    touches(fresh(3000), 3000);
    touches_none();
    fills(fresh(2000), 2000);
    sink++;
}

// Each of these two has its fault in its first instruction.
KEPT static void brief_even(volatile char* byte) { *byte = 1, sink++; }
KEPT static void brief_odd(volatile char* byte) { *byte = 2, sink++; }
KEPT static void brief_none(void) { sink += 3; }
KEPT static void brief_calls(void) {
    char* memory = fresh(3000);
    for (long page = 0; page < 3000; page += 3) {
        brief_even(memory + page * kPage);
        brief_none();
        brief_odd(memory + (page + 1) * kPage);
        brief_even(memory + (page + 2) * kPage);
    }
    munmap(memory, 3000 * kPage);
}

// So hot and tiny that they are only counted. One call in 4,096 finds a new page.
KEPT static void hot_store(volatile char* byte) { *byte = 1, sink++; }
KEPT static void hot_fill_once(char* byte) { fill(byte, 1, 1), sink++; }
KEPT static void hot_fill_thrice(char* byte) { fill(byte, 2, 1), sink++; }
KEPT static void hot_calls(void) {
    char *stored = fresh(1000), *once = fresh(1000), *thrice = fresh(3000);
    for (long at = 0; at < 1000 * kPage; at++) {
        hot_store(stored + at);
        hot_fill_once(once + at);
        hot_fill_thrice(thrice + 3 * at);
    }
}

KEPT static void naps(void) {
    for (int nap = 0; nap < 50; nap++) usleep(1000);
}

KEPT static void reads_into(char* memory, long pages) {
    if (read(open("/dev/zero", O_RDONLY), memory, pages * kPage) < 0) exit(2);
}

KEPT static void burn(long milliseconds) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    const long end = now.tv_sec * 1000 + now.tv_nsec / 1000000 + milliseconds;
    while (now.tv_sec * 1000 + now.tv_nsec / 1000000 < end) {
        for (int step = 0; step < 100000; step++) sink++;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    }
}
KEPT static void burns_one(void) { burn(100), sink++; }
KEPT static void burns_three(void) { burn(300), sink++; }

KEPT static void* in_thread(void* unused) {
    touches(fresh(700), 700);
    return sink++, unused;
}
KEPT static void in_child(void) { touches(fresh(900), 900), sink++; }
KEPT static void family(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    wait(NULL);
}

KEPT static void phases(void) {
#ifdef WITH_PHASES
    volatile char* memory = fresh(1500);
    luge_phase_start(luge_phase("load"));
    touches(memory, 1000);
    for (long page = 1000; page < 1400; page++) memory[page * kPage] = 1;
    luge_phase_stop(luge_phase("load"));
    touches(memory + 1400 * kPage, 100);
#endif
    sink++;
}

int main(int count, char** words) {
    for (int word = 1; word < count; word++) {
        const char* step = words[word];
        if (!strcmp(step, "long")) long_calls();
        if (!strcmp(step, "brief")) brief_calls();
        for (int round = 0; !strcmp(step, "many") && round < 20; round++) brief_calls();
        if (!strcmp(step, "hot")) hot_calls();
        if (!strcmp(step, "naps")) naps();
        if (!strcmp(step, "read")) reads_into(fresh(800), 800);
        if (!strcmp(step, "burn")) burns_one(), burns_three();
        if (!strcmp(step, "family")) family();
        if (!strcmp(step, "phases")) phases();
        if (!strcmp(step, "pause")) usleep(1500000);
        if (!strcmp(step, "wait")) {
            printf("%d\n", getpid());
            fflush(stdout);
            getchar();
        }
    }
    return 0;
}
