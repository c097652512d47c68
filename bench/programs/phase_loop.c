// Usage: phase_loop PHASES. Starts and stops a phase that often, and prints the nanoseconds that it took.
#include <luge/luge.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char** argv) {
    const long count = atol(argv[argc - 1]);
    const luge_phase_t* phase = luge_phase("step");
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long left = count; left > 0; left--) {
        luge_phase_start(phase);
        // Stands for real work, which keeps the compiler from cancelling a start against its stop.
        __asm__ volatile("" ::: "memory");
        luge_phase_stop(phase);
        __asm__ volatile("" ::: "memory");
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%ld\n", (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec);
    return 0;
}
