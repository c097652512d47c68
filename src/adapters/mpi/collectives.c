/* Collective operations, which include the making of communicators and the start and end of MPI. */
#include "adapters/mpi/functions.h"
#include "adapters/mpi/messages.h"

/* Returns the operation's id; or 0 between two groups, where not every rank waits for every other. */
static uint64_t note_collective(mpi_call_t* call, communicator_t* communicator) {
    note_communicator(&call->call, communicator);
    if (communicator == NULL || communicator->is_inter) return 0;
    const uint64_t id = next_collective(communicator);
    luge_note_uint(&call->call.events, "collective", id);
    luge_note_int(&call->call.events, "ranks", communicator->size);
    return id;
}

static void finish_collective(mpi_call_t* call, uint64_t id) {
    if (run(call) == MPI_SUCCESS && has(call, 'r') && id != 0) add_collective_request(call, id);
}

/* Arguments that do not count on this rank may be garbage, and must not be given to the library. */
static void note_own_bytes(mpi_call_t* call) {
    const bool is_in_place = has(call, 'b') && ARGUMENT(void*, call, 'b') == MPI_IN_PLACE;
    const unsigned char count = is_in_place ? 'm' : 'n';
    if (!has(call, count)) return;
    luge_note_uint(
        &call->call.events, "bytes",
        bytes_of(count_argument(call, count), ARGUMENT(MPI_Datatype, call, is_in_place ? 'U' : 'T')));
}

void collective(mpi_call_t* call) {
    communicator_t* communicator = find_communicator(ARGUMENT(MPI_Comm, call, 'c'));
    if (communicator != NULL && !communicator->is_inter) {
        if (has(call, 'o'))
            luge_note_int(&call->call.events, "root", world_rank(communicator, ARGUMENT(int, call, 'o')));
        note_own_bytes(call);
    }
    finish_collective(call, note_collective(call, communicator));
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
    communicator_t* communicator = find_communicator(ARGUMENT(MPI_Comm, call, 'c'));
    const bool lacks_array = (has(call, 'v') && *argument_word(call, 'v') == 0) ||
                             (has(call, 'W') && *argument_word(call, 'W') == 0);
    if (communicator != NULL && !communicator->is_inter && !lacks_array) {
        uint64_t bytes = has(call, 'v') ? 0 : communicator->size * bytes_for_rank(call, 0);
        for (int rank = 0; has(call, 'v') && rank < communicator->size; rank++)
            bytes += bytes_for_rank(call, rank);
        luge_note_uint(&call->call.events, "bytes", bytes);
    }
    finish_collective(call, note_collective(call, communicator));
}

void make_communicator(mpi_call_t* call) {
    finish_collective(
        call, has(call, 'c') ? note_collective(call, find_communicator(ARGUMENT(MPI_Comm, call, 'c'))) : 0);
    if ((int)call->result.integer != MPI_SUCCESS) return;
    /* A communicator that is still being made cannot be asked about. */
    MPI_Comm made = *ARGUMENT(MPI_Comm*, call, 'C');
    const communicator_t* communicator =
        add_communicator(made, has(call, 'r') ? ARGUMENT(MPI_Comm, call, 'c') : made);
    if (communicator == NULL) return;
    static luge_name_t name;
    luge_call_instant(&call->call,
                      luge_kept_name(&name, LUGE_KIND_MPI, LUGE_ROLE_INSTANT, "mpi", "new communicator"));
    note_communicator(&call->call, communicator);
    luge_note_int(&call->call.events, "rank", communicator->own_rank);
    luge_note_int(&call->call.events, "ranks", communicator->size);
}

void free_communicator(mpi_call_t* call) {
    const MPI_Comm* handle = ARGUMENT(MPI_Comm*, call, 'C');
    if (handle != NULL) remove_communicator(*handle);
    run(call);
}

void free_type(mpi_call_t* call) {
    run(call);
    forget_types();
}

void initialise(mpi_call_t* call) {
    int level = MPI_THREAD_SINGLE;
    if (run(call) != MPI_SUCCESS || mpi.is_running) return;
    mpi.Query_thread(&level);
    start_communicators();
    mpi.is_threaded = level == MPI_THREAD_MULTIPLE;
    mpi.is_running = true;
    lock_state(); /* which did nothing so far */
}

void finalise(mpi_call_t* call) {
    note_collective(call, find_communicator(mpi.world));
    mpi.is_running = false;
    run(call);
}
