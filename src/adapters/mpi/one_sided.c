/* One-sided communication. A fence is a collective operation, and is not here. */
#include <stdlib.h>

#include "adapters/mpi/functions.h"
#include "adapters/mpi/job.h"
#include "adapters/mpi/messages.h"

/* ---- Accesses and locks ---- */

enum { UNLOCKED, SHARED, EXCLUSIVE };
#define ALL_TARGETS UINT64_MAX

static uint64_t target_of(const mpi_call_t* call) {
    return has(call, 'd') ? (uint32_t)ARGUMENT(int, call, 'd') : ALL_TARGETS;
}

static void note_access(mpi_call_t* call, const communicator_t* window) {
    if (window == NULL) return;
    luge_events_t* events = &call->call.events;
    const int peer = has(call, 'd') ? world_rank(window, ARGUMENT(int, call, 'd')) : -1;
    if (peer >= 0) luge_note_int(events, "peer", peer);
    if (has(call, 'n'))
        luge_note_uint(events, "bytes",
                       bytes_of(count_argument(call, 'n'), ARGUMENT(MPI_Datatype, call, 'T')));
    note_communicator(&call->call, window);
    const uint64_t lock = table_get(&window->locks, target_of(call)) | table_get(&window->locks, ALL_TARGETS);
    if (lock != UNLOCKED) luge_note_text(events, "lock", lock == SHARED ? "shared" : "exclusive");
}

void access_remote(mpi_call_t* call) {
    note_access(call, communicator_of(call));
    run(call);
}

void lock_remote(mpi_call_t* call) {
    communicator_t* window = communicator_of(call);
    const bool is_exclusive = has(call, 'l') && ARGUMENT(int, call, 'l') == MPI_LOCK_EXCLUSIVE;
    if (window != NULL) table_set(&window->locks, target_of(call), is_exclusive ? EXCLUSIVE : SHARED);
    access_remote(call);
}

void unlock_remote(mpi_call_t* call) {
    communicator_t* window = communicator_of(call);
    note_access(call, window);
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
