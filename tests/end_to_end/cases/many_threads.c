// case: Starts 2400 short-lived threads, eight at a time.
// flags: -pthread
// calls: worker=2400 count_one=7200
// paths: worker;count_one=7200
// also: no-rseq
#include <pthread.h>
#include <stdio.h>
#define FN __attribute__((noinline, used))
static long total;

FN void count_one(long by) { __atomic_add_fetch(&total, by, __ATOMIC_RELAXED); }
FN void* worker(void* arg) {
    for (long i = 1; i <= 3; i++) count_one(i);
    return arg;
}

int main(void) {
    for (int wave = 0; wave < 300; wave++) {
        pthread_t t[8];
        for (int i = 0; i < 8; i++)
            if (pthread_create(&t[i], 0, worker, 0)) return 1;
        for (int i = 0; i < 8; i++) pthread_join(t[i], 0);
    }
    printf("total=%ld\n", total);
    return 0;
}
