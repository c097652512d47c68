// Two ranks pass 8 bytes back and forth: ping_pong ROUNDS.
//
// The first prints the time one way, in nanoseconds: the mean, and the median of short batches. The median
// leaves out the times when a rank was off its core, as happens if the recorders have none of their own.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { kBatchRounds = 10, kWarmUpBatches = 1000 };

// Not MPI_Wtime, which is traced.
static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double batch_ns(int rank) {
    double value = 0;
    const double start = now_ns();
    for (int round = 0; round < kBatchRounds; round++) {
        if (rank == 0) MPI_Send(&value, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) MPI_Send(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    }
    return (now_ns() - start) / (2 * kBatchRounds);
}

static int compare(const void* a, const void* b) {
    return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

int main(int count, char** words) {
    const long batches = atol(words[1]) / kBatchRounds;
    double* times = calloc(batches, sizeof *times);
    double sum = 0;
    int rank = 0;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int batch = 0; batch < kWarmUpBatches; batch++) batch_ns(rank);
    for (long batch = 0; batch < batches; batch++) sum += times[batch] = batch_ns(rank);
    MPI_Finalize();
    qsort(times, batches, sizeof *times, compare);
    if (rank == 0) printf("%f %f\n", sum / (double)batches, times[batches / 2]);
}
