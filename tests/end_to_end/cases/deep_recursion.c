// case: Recurses 100000 calls deep on a large thread stack and calls a leaf at the bottom.
// flags: -pthread
// calls: plunge=100000 bottom=1 surfaced=1
#include <pthread.h>
#include <stdio.h>
#define FN __attribute__((noinline, used))
static volatile unsigned long sink;

FN unsigned long bottom(void) {
    sink = 1;
    return 17;
}
FN unsigned long plunge(unsigned long left) {
    unsigned long v = left > 1 ? plunge(left - 1) : bottom();
    sink = v;
    return v * 31 ^ left;
}
FN void surfaced(unsigned long v) { printf("value=%lu\n", v); }
static void* run(void* arg) {
    surfaced(plunge(100000));
    return arg;
}

int main(void) {
    pthread_attr_t attr;
    pthread_t t;
    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, 64 << 20);
    if (pthread_create(&t, &attr, run, 0)) return 1;
    return pthread_join(t, 0);
}
