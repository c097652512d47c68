/* Gives each communicator a number that all its members agree on, without sending a message. A window and a
 * file count as communicators too, since each has a group and collective operations of its own.
 *
 * The number is a hash of the members' ranks in MPI_COMM_WORLD, and of how many communicators of just those
 * members there have been. Hold the lock for all of this. */
#ifndef LUGE_ADAPTERS_MPI_COMMUNICATORS_H
#define LUGE_ADAPTERS_MPI_COMMUNICATORS_H

#include "adapters/mpi/library.h"
#include "adapters/table.h"
#include "adapters/wrapper.h"

typedef enum handle_sort { A_COMMUNICATOR, A_WINDOW, A_FILE } handle_sort_t;

typedef struct ranks {
    int* ranks; /* in MPI_COMM_WORLD */
    int count;
} ranks_t;

typedef struct communicator {
    uint32_t id; /* 0 for MPI_COMM_WORLD */
    uint32_t users;
    handle_sort_t sort;
    int own_rank; /* in its own group */
    int own_size;
    int leader;       /* that group's first member, in MPI_COMM_WORLD */
    int size;         /* of the group that its peers are in */
    int* world_ranks; /* of its peers; null if they equal their ranks here */
    bool is_inter;
    bool is_told;                  /* the trace has its event */
    uint64_t collectives;          /* so far */
    table_t messages;              /* so far, by direction, channel, peer and tag */
    struct request* first_receive; /* those that are posted and have no message's number yet, in order */
    struct request* last_receive;
    ranks_t neighbours; /* in its topology, once they have been asked for */

    /* Only for a window. */
    ranks_t targets; /* of MPI_Win_start */
    ranks_t origins; /* of MPI_Win_post */
    table_t locks;   /* that this rank holds */
} communicator_t;

extern int own_world_rank;

void start_communicators(int world_size);
/* Null for a handle that the library is about to refuse. */
communicator_t* find_communicator(MPI_Comm handle);
/* Null unless the handle has been added. */
communicator_t* find_handle(handle_sort_t sort, uint64_t handle);
/* Adds what has just been made. Its members are those of `like`, which may be itself. */
communicator_t* add_handle(handle_sort_t sort, uint64_t handle, MPI_Comm like);
void remove_handle(handle_sort_t sort, uint64_t handle);
/* Undoes an addition to `users`. */
void release_communicator(communicator_t* communicator);

/* Adds the communicator's number to the latest event. */
void note_communicator(luge_call_t* call, const communicator_t* communicator);
/* Records this rank's place in it. The parent may be null. */
void tell_communicator(luge_call_t* call, communicator_t* communicator, const communicator_t* parent);
/* Does so for one that has been used without having been told, such as MPI_COMM_SELF. */
void tell_latest_communicator(luge_call_t* call);

/* Negative for a wildcard, for MPI_PROC_NULL and for a process of another job. */
static inline int world_rank(const communicator_t* communicator, int peer) {
    if (peer < 0 || peer >= communicator->size) return -1;
    return communicator->world_ranks != NULL ? communicator->world_ranks[peer] : peer;
}

#endif
