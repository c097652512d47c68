// Threads that do known and unequal amounts of work. The argument is their number.
//
// All call `everyone` 10 times, and `tiny` 300,000 times if they are few. The second calls `everyone` 50 times,
// sleeps in `second_only`, and calls `tiny` three times as often. The third leaves out `all_but_third`.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static __thread volatile long sink;
static long threads;

KEPT static void tiny(void) { sink += 3; }
KEPT static void everyone(void) { usleep(threads < 100 ? 2000 : 1), sink++; }
KEPT static void second_only(void) { usleep(50000), sink++; }
KEPT static void all_but_third(void) { usleep(threads < 100 ? 10000 : 1), sink++; }
KEPT static void descends(int levels) {
    if (levels > 0) descends(levels - 1);
    sink++;
}

KEPT static void* worker(void* argument) {
    const long index = (long)argument;
    printf("%ld %d\n", index, gettid());
    for (int call = 0; call < (index == 1 ? 50 : 10); call++) everyone();
    for (int call = 0; threads < 100 && call < (index == 1 ? 900000 : 300000); call++) tiny();
    if (index == 1) second_only();
    if (index != 2) all_but_third();
    descends(index == 0 ? 8 : 2);
    return sink++, NULL;
}

int main(int count, char** words) {
    threads = count > 1 ? atol(words[1]) : 4;
    for (long first = 0; first < threads; first += 50) {
        pthread_t running[50];
        const long batch = threads - first < 50 ? threads - first : 50;
        for (long each = 0; each < batch; each++) {
            pthread_create(&running[each], NULL, worker, (void*)(first + each));
            pthread_setname_np(running[each], "worker");
        }
        for (long each = 0; each < batch; each++) pthread_join(running[each], NULL);
    }
    return 0;
}
