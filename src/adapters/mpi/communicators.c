#include "adapters/mpi/communicators.h"

#include <stdlib.h>

#include "adapters/adapter.h"

int own_world_rank;

static MPI_Group world_group;
static communicator_t world = {.users = 1};
static table_t by_handle;
static table_t made_by_members;

void start_communicators(void) {
    mpi.Comm_group(mpi.world, &world_group);
    mpi.Group_size(world_group, &world.size);
    mpi.Group_free(&world_group);
    mpi.Comm_rank(mpi.world, &own_world_rank);
    world.own_rank = own_world_rank;
    luge_adapter_rank(own_world_rank, world.size);
}

/* Makes that group the communicator's peers, and frees it. Returns a hash of them, or 0 without memory. */
static uint64_t take_peers(communicator_t* communicator, MPI_Group group) {
    mpi.Group_size(group, &communicator->size);
    free(communicator->world_ranks);
    int* own_ranks = calloc(communicator->size + 1, sizeof(int));
    communicator->world_ranks = calloc(communicator->size + 1, sizeof(int));
    uint64_t hash = 0;
    if (own_ranks != NULL && communicator->world_ranks != NULL) {
        for (int rank = 0; rank < communicator->size; rank++) own_ranks[rank] = rank;
        mpi.Comm_group(mpi.world, &world_group);
        mpi.Group_translate_ranks(group, communicator->size, own_ranks, world_group,
                                  communicator->world_ranks);
        mpi.Group_free(&world_group);
        for (int rank = 0; rank < communicator->size; rank++)
            hash = mixed(hash, communicator->world_ranks[rank]) | 1;
    }
    free(own_ranks);
    mpi.Group_free(&group);
    return hash;
}

communicator_t* add_communicator(MPI_Comm handle, MPI_Comm like) {
    if (handle == 0 || handle == mpi.no_comm) return NULL;
    remove_communicator(handle);
    MPI_Group group = 0;
    int is_inter = 0;
    if (mpi.Comm_test_inter(like, &is_inter) != MPI_SUCCESS || mpi.Comm_group(like, &group) != MPI_SUCCESS)
        return NULL;
    communicator_t made = {.users = 1, .is_inter = is_inter != 0};
    mpi.Comm_rank(like, &made.own_rank);
    uint64_t members = take_peers(&made, group);
    /* A sum is the same on both sides. */
    if (is_inter && mpi.Comm_remote_group(like, &group) == MPI_SUCCESS) members += take_peers(&made, group);
    made.id = (uint32_t)mixed(members, table_add(&made_by_members, members, 1)) % INT32_MAX + 1;

    communicator_t* communicator = members != 0 && made.world_ranks != NULL ? malloc(sizeof made) : NULL;
    if (communicator != NULL && table_set(&by_handle, KEY(handle), KEY(communicator))) {
        *communicator = made;
        return communicator;
    }
    free(communicator);
    free(made.world_ranks);
    return NULL;
}

communicator_t* find_communicator(MPI_Comm handle) {
    if (handle == mpi.world) return &world;
    communicator_t* known = HANDLE(communicator_t*, table_get(&by_handle, KEY(handle)));
    return known != NULL ? known : add_communicator(handle, handle);
}

void remove_communicator(MPI_Comm handle) {
    communicator_t* known = HANDLE(communicator_t*, table_get(&by_handle, KEY(handle)));
    table_set(&by_handle, KEY(handle), 0);
    if (known != NULL) release_communicator(known);
}

void release_communicator(communicator_t* communicator) {
    if (--communicator->users > 0 || communicator == &world) return;
    table_clear(&communicator->messages);
    free(communicator->world_ranks);
    free(communicator);
}
