/* One-sided communication. A fence is a collective operation, and is not here. */
#include <stdlib.h>

#include "adapters/mpi/job.h"
#include "adapters/mpi/requests.h"

/* ---- Accesses and locks ---- */

enum { UNLOCKED, SHARED, EXCLUSIVE };
#define ALL_TARGETS MPI_ANY_SOURCE

static int target_of(const mpi_call_t* call) {
    return has(call, 'd') ? ARGUMENT(int, call, 'd') : ALL_TARGETS;
}

static envelope_t access_of(const mpi_call_t* call, communicator_t* window) {
    return (envelope_t){
        .communicator = window,
        .peer = target_of(call),
        .bytes = has(call, 'n') ? bytes_of(count_argument(call, 'n'), ARGUMENT(MPI_Datatype, call, 'T')) : 0};
}

void note_access(luge_call_t* call, const envelope_t* access) {
    const communicator_t* window = access->communicator;
    if (window == NULL) return;
    const int peer = world_rank(window, access->peer);
    if (peer >= 0) luge_note_int(&call->events, "peer", peer);
    if (access->bytes > 0) luge_note_uint(&call->events, "bytes", access->bytes);
    note_communicator(call, window);
    const uint64_t lock = table_get(&window->locks, access->peer) | table_get(&window->locks, ALL_TARGETS);
    if (lock != UNLOCKED) luge_note_text(&call->events, "lock", lock == SHARED ? "shared" : "exclusive");
}

void access_remote(mpi_call_t* call) {
    const envelope_t access = access_of(call, communicator_of(call));
    note_access(&call->call, &access);
    if (run(call) == MPI_SUCCESS && has(call, 'r') && access.communicator != NULL)
        add_request(call, (request_t){.sort = ACCESS, .envelope = access, .number = next_request()});
}

void lock_remote(mpi_call_t* call) {
    communicator_t* window = communicator_of(call);
    const bool is_exclusive = has(call, 'l') && ARGUMENT(int, call, 'l') == MPI_LOCK_EXCLUSIVE;
    if (window != NULL) table_set(&window->locks, target_of(call), is_exclusive ? EXCLUSIVE : SHARED);
    access_remote(call);
}

void unlock_remote(mpi_call_t* call) {
    communicator_t* window = communicator_of(call);
    const envelope_t access = access_of(call, window);
    note_access(&call->call, &access);
    if (window != NULL) table_set(&window->locks, target_of(call), UNLOCKED);
    run(call);
}

/* ---- Epochs among groups. A target signals to its origins that it has posted, and an origin to its targets
 * that it has completed. ---- */

static void take_group(ranks_t* ranks, const mpi_call_t* call) {
    free(ranks->ranks);
    ranks->ranks = world_ranks_of(ARGUMENT(MPI_Group, call, 'G'), &ranks->count);
    if (ranks->ranks == NULL) ranks->count = 0;
}

static void signal_all(mpi_call_t* call, communicator_t* window, channel_t channel, ranks_t peers,
                       step_t step) {
    for (int index = 0; index < peers.count; index++)
        record_signal(&call->call, window, channel, peers.ranks[index], step);
}

void open_exposure(mpi_call_t* call) {
    communicator_t* window = communicator_of(call);
    if (window != NULL) {
        take_group(&window->origins, call);
        signal_all(call, window, POSTS, window->origins, SENT);
    }
    run(call);
}

void close_exposure(mpi_call_t* call) {
    if (run(call) != MPI_SUCCESS || (has(call, 'f') && !*ARGUMENT(int*, call, 'f'))) return;
    communicator_t* window = communicator_of(call);
    if (window != NULL) signal_all(call, window, COMPLETIONS, window->origins, RECEIVED);
}

/* The library may wait for the posts here, or not until the epoch ends. */
void open_access(mpi_call_t* call) {
    communicator_t* window = run(call) == MPI_SUCCESS ? communicator_of(call) : NULL;
    if (window == NULL) return;
    take_group(&window->targets, call);
    signal_all(call, window, POSTS, window->targets, SEEN);
}

void close_access(mpi_call_t* call) {
    communicator_t* window = communicator_of(call);
    if (window != NULL) signal_all(call, window, COMPLETIONS, window->targets, SENT);
    if (run(call) == MPI_SUCCESS && window != NULL)
        signal_all(call, window, POSTS, window->targets, RECEIVED);
}
