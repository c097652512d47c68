/* The making and freeing of communicators, windows and files, which are collective operations. */
#include "adapters/mpi/meanings.h"
#include "adapters/mpi/requests.h"

static handle_sort_t sort_of(const mpi_call_t* call) {
    return has(call, 'X') ? A_WINDOW : has(call, 'Y') ? A_FILE : A_COMMUNICATOR;
}

/* The handle that the call makes or frees, or 0. */
static uint64_t handle_of(const mpi_call_t* call) {
    const void* place = ARGUMENT(void*, call, "CXY"[sort_of(call)]);
    if (place == NULL) return 0;
    if (has(call, 'X')) return KEY(*(const MPI_Win*)place);
    return has(call, 'Y') ? KEY(*(const MPI_File*)place) : KEY(*(const MPI_Comm*)place);
}

communicator_t* communicator_of(const mpi_call_t* call) {
    if (has(call, 'c')) return find_communicator(ARGUMENT(MPI_Comm, call, 'c'));
    if (has(call, 'w')) return find_handle(A_WINDOW, KEY(ARGUMENT(MPI_Win, call, 'w')));
    if (has(call, 'F')) return find_handle(A_FILE, KEY(ARGUMENT(MPI_File, call, 'F')));
    return find_handle(sort_of(call), handle_of(call));
}

/* Who takes part is known only from the result. */
static void record_first_operation(mpi_call_t* call, communicator_t* made) {
    static luge_name_t name;
    add_instant(&call->call, &name, "awaited", LUGE_MEANING_AWAITED);
    note_collective(call, made);
}

void make_communicator(mpi_call_t* call) {
    has(call, 'c') ? collective(call) : (void)run(call);
    if ((int)call->result.integer != MPI_SUCCESS) return;
    /* A communicator that is still being made cannot be asked about. */
    MPI_Comm like = has(call, 'r') ? ARGUMENT(MPI_Comm, call, 'c') : *ARGUMENT(MPI_Comm*, call, 'C');
    communicator_t* made = add_handle(A_COMMUNICATOR, handle_of(call), like);
    if (made == NULL) return;
    tell_communicator(&call->call, made, has(call, 'c') ? communicator_of(call) : NULL);
    if (!has(call, 'c')) record_first_operation(call, made);
}

void make_window_or_file(mpi_call_t* call) {
    collective(call);
    if ((int)call->result.integer != MPI_SUCCESS) return;
    communicator_t* made = add_handle(sort_of(call), handle_of(call), ARGUMENT(MPI_Comm, call, 'c'));
    if (made != NULL) tell_communicator(&call->call, made, communicator_of(call));
}

void free_handle(mpi_call_t* call) {
    note_collective(call, communicator_of(call));
    remove_handle(sort_of(call), handle_of(call));
    run(call);
}

void free_type(mpi_call_t* call) {
    run(call);
    forget_types();
}
