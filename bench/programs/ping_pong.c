// Two ranks pass 8 bytes back and forth, and the first prints the time one way, in nanoseconds.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char** words) {
    const long rounds = atol(words[1]);
    const long warm_up = 1000;
    double value = 0, start = 0;
    int rank = 0;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long round = -warm_up; round < rounds; round++) {
        if (round == 0) start = MPI_Wtime();
        if (rank == 0) MPI_Send(&value, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) MPI_Send(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    }
    if (rank == 0) printf("%f\n", (MPI_Wtime() - start) * 1e9 / (double)(2 * rounds));
    MPI_Finalize();
}
