// Two ranks. Rank 1 sends late, in a session: by itself, or within MPI_Init, which then has a message too.
#include <mpi.h>
#include <unistd.h>

static int rank, value;

static void pass(MPI_Comm comm) {
    MPI_Comm_rank(comm, &rank);
    if (rank == 1) usleep(100000), MPI_Send(&value, 1, MPI_INT, 0, 1, comm);
    if (rank == 0) MPI_Recv(&value, 1, MPI_INT, 1, 1, comm, MPI_STATUS_IGNORE);
    MPI_Barrier(comm);
}

int main(int count, char** words) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    if (count > 1) MPI_Init(&count, &words);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    pass(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
    if (count > 1) pass(MPI_COMM_WORLD), MPI_Finalize();
}
