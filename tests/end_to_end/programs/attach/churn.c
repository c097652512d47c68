/* Threads that allocate, compute and check their results until the input ends, under a storm of signals, while
 * others come and go and a library is opened and closed. Usage: churn THREADS */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))

static atomic_bool stops;
static atomic_ulong rounds;

static void check(int holds, const char* what) {
    if (holds) return;
    fprintf(stderr, "wrong: %s\n", what);
    abort();
}

TRACED static uint64_t step(uint64_t x) { return x * 6364136223846793005U + 1442695040888963407U; }
TRACED static double halve(double x) { return x / 2; }
TRACED static int depth(int n) { return n == 0 ? 0 : 1 + depth(n - 1); }

TRACED static unsigned char* make(size_t size, int fill) { return memset(malloc(size), fill, size); }

TRACED static void drop(unsigned char* block, size_t size, int fill) {
    check(block[0] == fill && block[size - 1] == fill, "a block's bytes");
    free(block);
}

TRACED static void one_round(uint64_t* seed) {
    enum { kBlocks = 32 };
    unsigned char* blocks[kBlocks];
    size_t sizes[kBlocks];
    for (int i = 0; i < kBlocks; i++) {
        const uint64_t expected = *seed * 6364136223846793005U + 1442695040888963407U;
        check((*seed = step(*seed)) == expected, "step");
        sizes[i] = 1 + (*seed >> 33) % (i == 0 ? 200000 : 2000);
        blocks[i] = make(sizes[i], i);
    }
    errno = 77;
    double sum = 0;
    for (int i = 0; i < 64; i++) sum += halve(i);
    check(sum == 1008 && depth(20) == 20 && errno == 77, "a sum, or errno");
    for (int i = 0; i < kBlocks; i++) drop(blocks[i], sizes[i], i);
    rounds++;
}

TRACED static void* work(void* argument) {
    for (uint64_t seed = (uintptr_t)argument; !stops;) one_round(&seed);
    return NULL;
}

static void* brief(void* argument) {
    uint64_t seed = 1;
    one_round(&seed);
    return argument;
}

static void* come_and_go(void* argument) {
    while (!stops) {
        pthread_t thread;
        check(pthread_create(&thread, NULL, brief, NULL) == 0 && pthread_join(thread, NULL) == 0, "a thread");
        void* library = dlopen("libz.so.1", RTLD_NOW);
        check(library != NULL, "dlopen");
        unsigned long (*bound)(unsigned long) = dlsym(library, "compressBound");
        check(bound(0) == 13 && dlclose(library) == 0, "the library");
        usleep(2000);
    }
    return argument;
}

static void on_tick(int number) { check(number == SIGPROF && depth(30) == 30, "the handler"); }

int main(int argc, char** argv) {
    const int count = argc > 1 ? atoi(argv[1]) : 1;
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    pthread_t threads[count + 1];
    for (int i = 0; i <= count; i++)
        pthread_create(&threads[i], NULL, i < count ? work : come_and_go, (void*)(long)i);
    char line[64];
    do printf("%lu\n", rounds);
    while (fflush(stdout) == 0 && fgets(line, sizeof line, stdin) != NULL);
    check(!ferror(stdin), "reading");
    stops = 1;
    for (int i = 0; i <= count; i++) pthread_join(threads[i], NULL);
    return 0;
}
