// Spins ten times for 20 ms, and prints the nanoseconds that passed inside the calls and around them.
#include "../cases/case.h"

#include <time.h>

static inline __attribute__((always_inline)) long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

FN long spin(void) {
    long start = now(), passed;
    while ((passed = now() - start) < 20000000) {
    }
    return passed;
}

int main(void) {
    long inside = 0, around = 0;
    for (int i = 0; i < 10; i++) {
        long start = now();
        inside += spin();
        around += now() - start;
    }
    printf("%ld %ld\n", inside, around);
}
