// Passes Coz's points on several threads, and in a function that is called often enough to be counted. It is
// both C and C++.
#include <coz.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

enum { threads = 3, requests = 500, rounds = 3000000 };

static size_t own_count;
static size_t* volatile own = &own_count;

__attribute__((noinline)) void hot(long round) {
    if (round % 1000 == 0) COZ_PROGRESS_NAMED("thousand");
}

static void* serve(void* unused) {
    for (int request = 0; request < requests; request++) {
        COZ_END("request");
        __atomic_add_fetch(own, 1, __ATOMIC_RELAXED);
        COZ_PROGRESS_NAMED("served");
    }
    return unused;
}

int main(void) {
    for (int request = 0; request < threads * requests; request++) COZ_BEGIN("request");
    pthread_t servers[threads];
    for (int index = 0; index < threads; index++) {
        pthread_create(&servers[index], NULL, serve, NULL);
        // The macros race when two threads pass a point for the first time.
        while (__atomic_load_n(own, __ATOMIC_ACQUIRE) < 2) sched_yield();
    }
    for (int index = 0; index < threads; index++) pthread_join(servers[index], NULL);
    for (long round = 0; round < rounds; round++) hot(round);
    COZ_PROGRESS_NAMED("served");
    COZ_PROGRESS;
    printf("%zu %d\n", own_count, __LINE__ - 1);
}
