// Two ranks. In each of 60 steps, rank 0 works for 1 ms and then waits for rank 1, which works for 10. The word may
// say how the middle third is kept out of the trace, that the steps are `long`, or that `messages` end them.
#include <dlfcn.h>
#include <mpi.h>
#include <string.h>
#include <unistd.h>

#include "luge/luge.h"

#define CALL(function) ((__typeof__(&function))dlsym(RTLD_DEFAULT, #function))

__attribute__((noipa)) void work(int ms) { usleep(ms * 1000); }

static void record(const char* how, int is_on) {
    if (strcmp(how, "kinds") == 0)
        CALL(luge_set_kinds)(is_on ? LUGE_KIND_FUNCTION | LUGE_KIND_MPI : LUGE_KIND_FUNCTION);
    if (strcmp(how, "process") == 0) (is_on ? CALL(luge_resume) : CALL(luge_pause))(LUGE_PROCESS);
    if (strcmp(how, "thread") == 0) (is_on ? CALL(luge_resume) : CALL(luge_pause))(LUGE_THIS_THREAD);
}

int main(int count, char** words) {
    int rank;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 60; step++) {
        if (step == 20 || step == 40) record(words[1], step == 40);
        work(rank == 0 ? 1 : strcmp(words[1], "long") == 0 ? 30 : 10);
        if (strcmp(words[1], "messages") != 0)
            MPI_Barrier(MPI_COMM_WORLD);
        else if (rank == 1)
            MPI_Send(&step, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(&step, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
}
