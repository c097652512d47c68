/* Prints the nanoseconds that one empty construct takes on two threads: a region, a barrier or a task. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOTHING() __asm__ volatile("")

static void regions(long count) {
    for (long index = 0; index < count; index++) {
#pragma omp parallel num_threads(2)
        NOTHING();
    }
}

static void barriers(long count) {
#pragma omp parallel num_threads(2)
    for (long index = 0; index < count; index++) {
#pragma omp barrier
    }
}

static void tasks(long count) {
#pragma omp parallel num_threads(2)
#pragma omp single
    for (long index = 0; index < count; index++) {
#pragma omp task
        NOTHING();
    }
}

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    const long count = atol(argv[2]);
    regions(1);
    const double start = omp_get_wtime();
    (strcmp(argv[1], "region") == 0 ? regions : strcmp(argv[1], "barrier") == 0 ? barriers : tasks)(count);
    printf("%f\n", (omp_get_wtime() - start) * 1e9 / (double)count);
    return 0;
}
