#include "adapters/mpi/requests.h"

#include <stdlib.h>

#include "adapters/mpi/meanings.h"

#define FEW_REQUESTS 16

/* A persistent receive's wildcards come back each time that it starts. */
typedef struct kept_request {
    request_t request;
    envelope_t asked_for;
} kept_request_t;

static table_t by_handle;

static kept_request_t* find_request(MPI_Request handle) {
    return HANDLE(kept_request_t*, table_get(&by_handle, KEY(handle)));
}

static void destroy(kept_request_t* kept) {
    if (kept == NULL) return;
    if (kept->request.sort == RECEIVE) abandon_receive(&kept->request);
    release_communicator(kept->asked_for.communicator);
    free(kept);
}

/* Takes a request out of the table, since the library may give its handle to another thread as soon as the
 * request is complete. */
static kept_request_t* take_request(MPI_Request handle) {
    kept_request_t* kept = find_request(handle);
    if (kept != NULL) table_set(&by_handle, KEY(handle), 0);
    return kept;
}

static void put_request(MPI_Request handle, kept_request_t* kept) {
    destroy(find_request(handle));
    if (!table_set(&by_handle, KEY(handle), KEY(kept))) destroy(kept);
}

uint64_t next_request(void) {
    static uint64_t requests;
    return ++requests;
}

/* Starts a receive or a collective operation. */
static void post(luge_call_t* call, request_t* request) {
    static luge_name_t name;
    request->number = 0;
    if (request->sort == RECEIVE) post_receive(request);
    if (request->sort == RECEIVE && request->envelope.peer == MPI_PROC_NULL) return;
    request->number = next_request();
    add_instant(call, &name, "posted", LUGE_MEANING_POSTED);
    luge_note_uint(&call->events, "request", request->number);
    if (request->sort == RECEIVE) return;
    luge_note_uint(&call->events, "operation", request->operation);
    note_operation(call, request);
    record_partners(call, request);
}

/* Records that the operation is over, unless the end of its message says so. */
static void finish(luge_call_t* call, request_t* request) {
    static luge_name_t name;
    request->is_active = false;
    if ((request->sort == RECEIVE && record_receive(call, request, false)) || request->number == 0) return;
    add_instant(call, &name, "awaited", LUGE_MEANING_AWAITED);
    luge_note_uint(&call->events, "request", request->number);
    if (request->sort == ACCESS)
        note_access(call, &request->envelope);
    else if (request->sort != RECEIVE)
        luge_note_uint(&call->events, request->sort == SEND ? "id" : "collective", request->id);
    else if (request->envelope.peer == MPI_PROC_NULL)
        luge_note_uint(&call->events, "cancelled", 1);
}

/* For a request that no call will be seen to complete. */
static void give_up(luge_call_t* call, kept_request_t* kept) {
    if (kept != NULL && kept->request.is_active && kept->request.sort != RECEIVE)
        finish(call, &kept->request);
    destroy(kept);
}

void add_request(mpi_call_t* call, request_t request) {
    MPI_Request handle = *ARGUMENT(MPI_Request*, call, 'r');
    /* All operations that were over at once may share one handle. */
    give_up(&call->call, take_request(handle));
    kept_request_t* kept = malloc(sizeof *kept);
    if (kept == NULL) return;
    request.is_active = !request.is_persistent;
    *kept = (kept_request_t){request, request.envelope};
    request.envelope.communicator->users++;
    if (request.is_active && (request.sort == RECEIVE || request.sort == COLLECTIVE))
        post(&call->call, &kept->request);
    put_request(handle, kept);
}

MPI_Status* ask_for_status(mpi_call_t* call, MPI_Status* spare) {
    if (ARGUMENT(MPI_Status*, call, 'S') == MPI_STATUS_IGNORE) *argument_word(call, 'S') = KEY(spare);
    return ARGUMENT(MPI_Status*, call, 'S');
}

static int count_requests(const mpi_call_t* call) {
    if (ARGUMENT(MPI_Request*, call, 'R') == NULL) return 0;
    return has(call, 'k') ? ARGUMENT(int, call, 'k') : 1;
}

static void start_again(luge_call_t* call, kept_request_t* kept) {
    request_t* request = &kept->request;
    request->envelope = kept->asked_for;
    request->is_active = true;
    if (request->sort == SEND) {
        request->envelope.request = next_request();
        request->id = record_send(call, &request->envelope);
        request->number = request->id != 0 ? request->envelope.request : 0;
        return;
    }
    /* Ranks may start their persistent operations in different orders, so each counts its own runs. */
    if (request->sort == COLLECTIVE) request->id = next_run(request->id);
    post(call, request);
}

void start_requests(mpi_call_t* call) {
    MPI_Request* handles = ARGUMENT(MPI_Request*, call, 'R');
    const int count = count_requests(call);
    kept_request_t* few[FEW_REQUESTS];
    kept_request_t** all = count <= FEW_REQUESTS ? few : calloc(count, sizeof(void*));
    if (all == NULL) return (void)run(call);
    for (int index = 0; index < count; index++) {
        kept_request_t* kept = all[index] = take_request(handles[index]);
        if (kept != NULL && kept->request.is_persistent) start_again(&call->call, kept);
    }
    run(call);
    /* Open MPI may have given a request another handle. */
    for (int index = 0; index < count; index++)
        if (all[index] != NULL) put_request(handles[index], all[index]);
    if (all != few) free((void*)all);
}

typedef struct awaited {
    kept_request_t* kept;
    bool is_complete;
} awaited_t;

/* Marks the requests that the call has completed, and takes the statuses of the receives among them. */
static void find_completed(const mpi_call_t* call, int result, awaited_t* all, int count) {
    const MPI_Status* statuses = ARGUMENT(MPI_Status*, call, 'S');
    int class = result;
    if (result != MPI_SUCCESS) mpi.Error_class(result, &class);
    if (class != MPI_SUCCESS && class != MPI_ERR_IN_STATUS && class != MPI_ERR_TRUNCATE) return;
    if (has(call, 'f') && !*ARGUMENT(int*, call, 'f')) return;
    const int done = has(call, 'j') ? *ARGUMENT(int*, call, 'j') : has(call, 'i') ? 1 : count;
    for (int turn = 0; turn < done; turn++) {
        const int index = has(call, 'i') ? ARGUMENT(int*, call, 'i')[turn] : turn;
        if (index < 0 || index >= count || all[index].kept == NULL || !all[index].kept->request.is_active)
            continue;
        if (class == MPI_ERR_IN_STATUS && !has_received(statuses[turn].MPI_ERROR)) continue;
        all[index].is_complete = true;
        if (all[index].kept->request.sort == RECEIVE) take_status(&all[index].kept->request, &statuses[turn]);
    }
}

static void complete(mpi_call_t* call, awaited_t* all, MPI_Status* spare, int count) {
    const MPI_Request* handles = ARGUMENT(MPI_Request*, call, 'R');
    bool knows_any = false;
    for (int index = 0; index < count; index++) {
        all[index] = (awaited_t){take_request(handles[index]), false};
        knows_any |= all[index].kept != NULL;
    }
    if (!knows_any) return (void)run(call);
    ask_for_status(call, spare);
    find_completed(call, run(call), all, count);
    for (int index = 0; index < count; index++) {
        kept_request_t* kept = all[index].kept;
        if (kept == NULL) continue;
        if (all[index].is_complete) finish(&call->call, &kept->request);
        if (kept->request.is_active || kept->request.is_persistent)
            put_request(handles[index], kept);
        else
            destroy(kept);
    }
}

void complete_requests(mpi_call_t* call) {
    const int count = count_requests(call);
    if (count <= FEW_REQUESTS) {
        awaited_t all[FEW_REQUESTS];
        MPI_Status spare[FEW_REQUESTS];
        return complete(call, all, spare, count);
    }
    awaited_t* all = calloc(count, sizeof *all);
    MPI_Status* spare = calloc(count, sizeof *spare);
    complete(call, all, spare, all != NULL && spare != NULL ? count : 0);
    free(all);
    free(spare);
}

void cancel_request(mpi_call_t* call) {
    kept_request_t* kept = count_requests(call) > 0 ? find_request(*ARGUMENT(MPI_Request*, call, 'R')) : NULL;
    if (kept != NULL) kept->request.may_be_cancelled = true;
    run(call);
}

void free_request(mpi_call_t* call) {
    if (count_requests(call) > 0) give_up(&call->call, take_request(*ARGUMENT(MPI_Request*, call, 'R')));
    run(call);
}
