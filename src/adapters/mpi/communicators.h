/* Gives each communicator a number that all its members agree on, without sending a message.
 *
 * The number is a hash of the members' ranks in MPI_COMM_WORLD, and of how many communicators of just those
 * members there have been. Hold the lock for all of this. */
#ifndef LUGE_ADAPTERS_MPI_COMMUNICATORS_H
#define LUGE_ADAPTERS_MPI_COMMUNICATORS_H

#include "adapters/mpi/library.h"
#include "adapters/table.h"

typedef struct communicator {
    uint32_t id; /* 0 for MPI_COMM_WORLD */
    uint32_t users;
    int own_rank;     /* in this communicator */
    int size;         /* of the group that its peers are in */
    int* world_ranks; /* of its peers; null if they equal their ranks here */
    bool is_inter;
    uint64_t collectives;          /* so far */
    table_t messages;              /* so far, by direction, peer and tag */
    struct request* first_receive; /* those that are posted and have no message's number yet, in order */
    struct request* last_receive;
} communicator_t;

extern int own_world_rank;

void start_communicators(void);
/* Null for a handle that the library is about to refuse. */
communicator_t* find_communicator(MPI_Comm handle);
/* Adds a communicator that has just been made. Its members are those of `like`, which may be itself. */
communicator_t* add_communicator(MPI_Comm handle, MPI_Comm like);
void remove_communicator(MPI_Comm handle);
/* Undoes an addition to `users`. */
void release_communicator(communicator_t* communicator);

/* Negative for a wildcard, for MPI_PROC_NULL and for a process of another job. */
static inline int world_rank(const communicator_t* communicator, int peer) {
    if (peer < 0 || peer >= communicator->size) return -1;
    return communicator->world_ranks != NULL ? communicator->world_ranks[peer] : peer;
}

#endif
