/* Collective operations: blocking, non-blocking and persistent. */
#include <stdlib.h>

#include "adapters/mpi/meanings.h"
#include "adapters/mpi/requests.h"

static void note_members(luge_call_t* call, const communicator_t* communicator, uint64_t id) {
    note_communicator(call, communicator);
    luge_note_uint(&call->events, "collective", id);
    luge_note_int(&call->events, "ranks",
                  communicator->size + (communicator->is_inter ? communicator->own_size : 0));
    if (communicator->is_inter) luge_note_int(&call->events, "remote_ranks", communicator->size);
}

uint64_t note_collective(mpi_call_t* call, communicator_t* communicator) {
    if (communicator == NULL) return 0;
    const uint64_t id = next_collective(communicator);
    note_members(&call->call, communicator, id);
    return id;
}

void note_operation(luge_call_t* call, const request_t* request) {
    if (request->envelope.peer >= 0) luge_note_int(&call->events, "root", request->envelope.peer);
    if (request->has_bytes) luge_note_uint(&call->events, "bytes", request->envelope.bytes);
    note_members(call, request->envelope.communicator, request->id);
}

/* ---- Neighbours ---- */

/* Returns those that it sends to or receives from, as the topology lists them; or null. */
static int* ask_for_neighbours(MPI_Comm handle, int own_rank, int* count) {
    int topology = 0;
    int sources = 0;
    int destinations = 0;
    int is_weighted = 0;
    mpi.Topo_test(handle, &topology);
    if (topology == MPI_CART) mpi.Cartdim_get(handle, &sources), destinations = sources;
    if (topology == MPI_GRAPH) mpi.Graph_neighbors_count(handle, own_rank, &sources);
    if (topology == MPI_DIST_GRAPH)
        mpi.Dist_graph_neighbors_count(handle, &sources, &destinations, &is_weighted);
    *count = sources + destinations;
    int* ranks = calloc(2 * *count + 1, sizeof(int));
    if (ranks == NULL) return NULL;
    int* weights = ranks + *count;
    for (int axis = 0; topology == MPI_CART && axis < sources; axis++)
        mpi.Cart_shift(handle, axis, 1, &ranks[axis], &ranks[sources + axis]);
    if (topology == MPI_GRAPH) mpi.Graph_neighbors(handle, own_rank, sources, ranks);
    if (topology == MPI_DIST_GRAPH)
        mpi.Dist_graph_neighbors(handle, sources, ranks, weights, destinations, ranks + sources,
                                 weights + sources);
    return ranks;
}

static void find_neighbours(communicator_t* communicator, MPI_Comm handle) {
    ranks_t* neighbours = &communicator->neighbours;
    int count = 0;
    neighbours->ranks = ask_for_neighbours(handle, communicator->own_rank, &count);
    table_t known = {0};
    for (int index = 0; neighbours->ranks != NULL && index < count; index++) {
        const int rank = world_rank(communicator, neighbours->ranks[index]);
        if (rank >= 0 && table_add(&known, rank, 1) == 0) neighbours->ranks[neighbours->count++] = rank;
    }
    table_clear(&known);
}

void record_partners(luge_call_t* call, const request_t* request) {
    static luge_name_t name;
    const ranks_t* neighbours = &request->envelope.communicator->neighbours;
    for (int index = 0; request->operation == LUGE_COLLECTIVE_NEIGHBOURS && index < neighbours->count;
         index++) {
        add_instant(call, &name, "neighbour", LUGE_MEANING_PARTNER);
        luge_note_uint(&call->events, "collective", request->id);
        luge_note_int(&call->events, "peer", neighbours->ranks[index]);
    }
}

/* ---- Operations ---- */

static void run_operation(mpi_call_t* call, communicator_t* communicator, bool has_bytes, uint64_t bytes) {
    if (communicator == NULL) return (void)run(call);
    const int root = has(call, 'o') ? ARGUMENT(int, call, 'o') : MPI_PROC_NULL;
    const request_t request = {
        .sort = COLLECTIVE,
        .envelope = {communicator, root == MPI_ROOT ? own_world_rank : world_rank(communicator, root), 0,
                     bytes},
        .id = next_collective(communicator),
        .operation = call->function->operation,
        .has_bytes = has_bytes,
        .is_persistent = call->function->is_persistent};
    note_operation(&call->call, &request);
    if (request.operation == LUGE_COLLECTIVE_NEIGHBOURS && communicator->neighbours.ranks == NULL)
        find_neighbours(communicator, ARGUMENT(MPI_Comm, call, 'c'));
    if (!has(call, 'r')) record_partners(&call->call, &request);
    if (run(call) == MPI_SUCCESS && has(call, 'r')) add_request(call, request);
}

/* Arguments that do not count on this rank may be garbage, and must not be given to the library. Between two
 * groups, the root has no part of its own, and the rest of its group takes no part at all. */
void collective(mpi_call_t* call) {
    communicator_t* communicator = communicator_of(call);
    const int root = has(call, 'o') ? ARGUMENT(int, call, 'o') : 0;
    const bool is_in_place =
        has(call, 'b') && (root == MPI_ROOT || ARGUMENT(void*, call, 'b') == MPI_IN_PLACE);
    const unsigned char count = is_in_place ? 'm' : 'n';
    if (communicator == NULL || !has(call, count) || (root < 0 && root != MPI_ROOT))
        return run_operation(call, communicator, false, 0);
    run_operation(
        call, communicator, true,
        bytes_of(count_argument(call, count), ARGUMENT(MPI_Datatype, call, is_in_place ? 'U' : 'T')));
}

static uint64_t bytes_for_rank(const mpi_call_t* call, int rank) {
    const int64_t count = !has(call, 'v')                    ? count_argument(call, 'n')
                          : call->function->has_large_counts ? ARGUMENT(MPI_Count*, call, 'v')[rank]
                                                             : ARGUMENT(int*, call, 'v')[rank];
    return bytes_of(
        count, has(call, 'W') ? ARGUMENT(MPI_Datatype*, call, 'W')[rank] : ARGUMENT(MPI_Datatype, call, 'T'));
}

/* Each rank has a part for every other. */
void exchange(mpi_call_t* call) {
    communicator_t* communicator = communicator_of(call);
    const bool lacks_array = (has(call, 'v') && *argument_word(call, 'v') == 0) ||
                             (has(call, 'W') && *argument_word(call, 'W') == 0);
    if (communicator == NULL || communicator->is_inter || lacks_array)
        return run_operation(call, communicator, false, 0);
    uint64_t bytes = has(call, 'v') ? 0 : communicator->size * bytes_for_rank(call, 0);
    for (int rank = 0; has(call, 'v') && rank < communicator->size; rank++)
        bytes += bytes_for_rank(call, rank);
    run_operation(call, communicator, true, bytes);
}
