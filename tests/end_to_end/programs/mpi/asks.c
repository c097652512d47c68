// In each of ten steps, rank 0 asks rank 1 and waits for the answer. That takes 30 ms more in step 7.
#include <mpi.h>
#include <unistd.h>

#define FN __attribute__((noipa))

static char question[100], reply[100];

FN void ask(int step) {
    MPI_Sendrecv(question, step, MPI_CHAR, 1, 0, reply, 100, MPI_CHAR, 1, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    __asm__ volatile("");
}

FN void answer(int is_slow) {
    MPI_Recv(question, 100, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (is_slow) usleep(30000);
    MPI_Send(reply, 50, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    __asm__ volatile("");
}

int main(int count, char** words) {
    int rank;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 10; step++) rank == 0 ? ask(step) : answer(step == 7);
    MPI_Finalize();
}
