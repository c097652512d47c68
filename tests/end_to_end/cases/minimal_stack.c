// case: Runs threads on 16 KiB stacks, 6 KiB of which are already in use when they call a leaf many times.
// flags: -pthread
// calls: worker=3 roomy=3 leaf=60000
#include <pthread.h>
#include <stdio.h>
#define FN __attribute__((noinline, used))

FN void leaf(volatile unsigned char* cell) { *cell += 1; }
FN long roomy(void) {
    volatile unsigned char scratch[6144];
    long sum = 0;
    for (int i = 0; i < 6144; i++) scratch[i] = 0;
    for (int i = 0; i < 20000; i++) leaf(&scratch[i % 6144]);
    for (int i = 0; i < 6144; i++) sum += scratch[i];
    return sum;
}
FN void* worker(void* out) {
    *(long*)out = roomy();
    return 0;
}

int main(void) {
    pthread_attr_t attr;
    pthread_attr_init(&attr);
    if (pthread_attr_setstacksize(&attr, 16384)) return 1;
    for (int i = 0; i < 3; i++) {
        pthread_t t;
        long sum = 0;
        int error = pthread_create(&t, &attr, worker, &sum);
        if (!error) pthread_join(t, 0);
        printf("thread %d: error=%d sum=%ld\n", i, error, sum);
    }
    return 0;
}
