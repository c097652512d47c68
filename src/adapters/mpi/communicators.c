#include "adapters/mpi/communicators.h"

#include <stdlib.h>

#include "adapters/mpi/job.h"
#include "adapters/mpi/meanings.h"

int own_world_rank;

static communicator_t world = {.users = 1, .is_told = true};
static table_t by_handle[A_FILE + 1];
static table_t made_by_members;
static communicator_t* untold;

void start_communicators(int world_size) {
    world.size = world.own_size = world_size;
    world.own_rank = own_world_rank;
}

/* Makes that group the communicator's peers, and frees it. Returns a hash of them. */
static uint64_t take_peers(communicator_t* communicator, MPI_Group group) {
    free(communicator->world_ranks);
    communicator->world_ranks = world_ranks_of(group, &communicator->size);
    mpi.Group_free(&group);
    uint64_t hash = 0;
    for (int rank = 0; communicator->world_ranks != NULL && rank < communicator->size; rank++)
        hash = mixed(hash, communicator->world_ranks[rank]) | 1;
    return hash;
}

communicator_t* add_handle(handle_sort_t sort, uint64_t handle, MPI_Comm like) {
    if (handle == 0 || like == 0 || like == mpi.no_comm) return NULL;
    remove_handle(sort, handle);
    MPI_Group group = 0;
    int is_inter = 0;
    if (mpi.Comm_test_inter(like, &is_inter) != MPI_SUCCESS || mpi.Comm_group(like, &group) != MPI_SUCCESS)
        return NULL;
    communicator_t made = {.users = 1, .sort = sort, .is_inter = is_inter != 0};
    mpi.Comm_rank(like, &made.own_rank);
    uint64_t members = take_peers(&made, group);
    made.own_size = made.size;
    made.leader = world_rank(&made, 0);
    /* A sum is the same on both sides. */
    if (is_inter && mpi.Comm_remote_group(like, &group) == MPI_SUCCESS) members += take_peers(&made, group);
    made.id = (uint32_t)mixed(members, table_add(&made_by_members, members, 1)) % INT32_MAX + 1;

    communicator_t* communicator = members != 0 && made.world_ranks != NULL ? malloc(sizeof made) : NULL;
    if (communicator != NULL && table_set(&by_handle[sort], handle, KEY(communicator))) {
        *communicator = made;
        return communicator;
    }
    free(communicator);
    free(made.world_ranks);
    return NULL;
}

static communicator_t* look_up(handle_sort_t sort, uint64_t handle) {
    return HANDLE(communicator_t*, table_get(&by_handle[sort], handle));
}

static communicator_t* used(communicator_t* communicator) {
    if (communicator != NULL && !communicator->is_told) untold = communicator;
    return communicator;
}

communicator_t* find_handle(handle_sort_t sort, uint64_t handle) { return used(look_up(sort, handle)); }

communicator_t* find_communicator(MPI_Comm handle) {
    if (handle == mpi.world) return &world;
    communicator_t* known = look_up(A_COMMUNICATOR, KEY(handle));
    return used(known != NULL ? known : add_handle(A_COMMUNICATOR, KEY(handle), handle));
}

void remove_handle(handle_sort_t sort, uint64_t handle) {
    communicator_t* known = look_up(sort, handle);
    table_set(&by_handle[sort], handle, 0);
    if (known != NULL) release_communicator(known);
}

void release_communicator(communicator_t* communicator) {
    if (--communicator->users > 0 || communicator == &world) return;
    if (untold == communicator) untold = NULL;
    table_clear(&communicator->messages);
    table_clear(&communicator->locks);
    free(communicator->world_ranks);
    free(communicator->neighbours.ranks);
    free(communicator->targets.ranks);
    free(communicator->origins.ranks);
    free(communicator);
}

void note_communicator(luge_call_t* call, const communicator_t* communicator) {
    if (communicator != NULL && communicator->id != 0)
        luge_note_uint(&call->events, "communicator", communicator->id);
}

void tell_communicator(luge_call_t* call, communicator_t* communicator, const communicator_t* parent) {
    static const char* const texts[] = {"new communicator", "new window", "new file"};
    static luge_name_t names[A_FILE + 1];
    if (call->name == 0) return;
    communicator->is_told = true;
    add_instant(call, &names[communicator->sort], texts[communicator->sort], LUGE_MEANING_COMMUNICATOR);
    note_communicator(call, communicator);
    luge_note_int(&call->events, "rank", communicator->own_rank);
    luge_note_int(&call->events, "ranks",
                  communicator->own_size + (communicator->is_inter ? communicator->size : 0));
    if (communicator->is_inter) {
        luge_note_int(&call->events, "remote_ranks", communicator->size);
        luge_note_int(&call->events, "leader", communicator->leader);
    }
    if (parent != NULL) luge_note_uint(&call->events, "parent", parent->id);
}

void tell_latest_communicator(luge_call_t* call) {
    if (untold != NULL && !untold->is_told) tell_communicator(call, untold, NULL);
    untold = NULL;
}
