#include "adapters/mpi/job.h"

#include <stdlib.h>

#include "adapters/mpi/functions.h"

static bool has_world;
static table_t sessions; /* those that are open, by their handles */

/* Without MPI_Init there is no MPI_COMM_WORLD, but every session has a set of the same processes. */
static bool get_world_group(MPI_Group* group) {
    if (has_world) return mpi.Comm_group(mpi.world, group) == MPI_SUCCESS;
    for (size_t index = 0; index < sessions.room; index++) {
        if (sessions.entries[index].value == 0) continue;
        return mpi.Group_from_session_pset(HANDLE(session_t, sessions.entries[index].key), "mpi://WORLD",
                                           group) == MPI_SUCCESS;
    }
    return false;
}

int* world_ranks_of(MPI_Group group, int* size) {
    MPI_Group world = 0;
    if (group == 0 || mpi.Group_size(group, size) != MPI_SUCCESS || !get_world_group(&world)) return NULL;
    int* own_ranks = calloc(*size + 1, sizeof(int));
    int* world_ranks = own_ranks != NULL ? calloc(*size + 1, sizeof(int)) : NULL;
    if (world_ranks != NULL) {
        for (int rank = 0; rank < *size; rank++) own_ranks[rank] = rank;
        mpi.Group_translate_ranks(group, *size, own_ranks, world, world_ranks);
    }
    free(own_ranks);
    mpi.Group_free(&world);
    return world_ranks;
}

static void join_job(void) {
    MPI_Group world = 0;
    if (mpi.is_running || !get_world_group(&world)) return;
    int size = 0;
    mpi.Group_size(world, &size);
    mpi.Group_rank(world, &own_world_rank);
    mpi.Group_free(&world);
    start_communicators(size);
    luge_adapter_rank(own_world_rank, size);
    mpi.is_running = true;
}

void initialise(mpi_call_t* call) {
    int level = MPI_THREAD_SINGLE;
    if (run(call) != MPI_SUCCESS || has_world) return;
    mpi.Query_thread(&level);
    if (level == MPI_THREAD_MULTIPLE) mpi.is_threaded = true;
    lock_state();
    has_world = true;
    join_job();
}

/* Each session has a level of its own, and any thread may start one. */
void start_session(mpi_call_t* call) {
    mpi.is_threaded = true;
    if (run(call) != MPI_SUCCESS || mpi.Group_from_session_pset == NULL) return;
    table_set(&sessions, KEY(*ARGUMENT(session_t*, call, 'e')), 1);
    join_job();
}

/* Only what a rank ends last waits for the other ranks. */
static void leave_job(mpi_call_t* call) {
    if (!has_world && sessions.count == 0) {
        note_collective(call, find_communicator(mpi.world));
        mpi.is_running = false;
    }
    run(call);
}

void finalise(mpi_call_t* call) {
    has_world = false;
    leave_job(call);
}

void end_session(mpi_call_t* call) {
    const session_t* session = ARGUMENT(session_t*, call, 'e');
    if (session != NULL) table_set(&sessions, KEY(*session), 0);
    leave_job(call);
}
