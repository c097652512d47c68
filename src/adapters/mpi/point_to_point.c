/* Sends, receives and the requests that stand for them. */
#include <stdlib.h>

#include "adapters/mpi/functions.h"
#include "adapters/mpi/messages.h"

/* A smaller send is buffered, unless it is synchronous, and so never waits for its receiver. */
#define LEAST_AWAITED_BYTES 1024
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
    if (kept->asked_for.communicator != NULL) release_communicator(kept->asked_for.communicator);
    free(kept);
}

/* Takes a request out of the table, since the library may give its handle to another thread as soon as the
 * request is complete. */
static kept_request_t* take_request(MPI_Request handle) {
    kept_request_t* kept = find_request(handle);
    if (kept != NULL) table_set(&by_handle, KEY(handle), 0);
    return kept;
}

static request_t* put_request(MPI_Request handle, kept_request_t* kept) {
    destroy(find_request(handle));
    if (table_set(&by_handle, KEY(handle), KEY(kept))) return &kept->request;
    destroy(kept);
    return NULL;
}

/* Returns null if there is no memory. */
static request_t* add_request(const mpi_call_t* call, request_t request) {
    kept_request_t* kept = malloc(sizeof *kept);
    if (kept == NULL) return NULL;
    *kept = (kept_request_t){request, request.envelope};
    if (request.envelope.communicator != NULL) request.envelope.communicator->users++;
    return put_request(*ARGUMENT(MPI_Request*, call, 'r'), kept);
}

void add_collective_request(const mpi_call_t* call, uint64_t id) {
    add_request(call, (request_t){.sort = COLLECTIVE, .id = id, .is_active = true});
}

static envelope_t envelope_to_send(const mpi_call_t* call, communicator_t* communicator) {
    return (envelope_t){communicator, ARGUMENT(int, call, 'd'), ARGUMENT(int, call, 't'),
                        bytes_of(count_argument(call, 'n'), ARGUMENT(MPI_Datatype, call, 'T'))};
}

static envelope_t envelope_to_receive(const mpi_call_t* call, communicator_t* communicator) {
    return (envelope_t){
        communicator, ARGUMENT(int, call, 's'), ARGUMENT(int, call, 'g'),
        has(call, 'm') ? bytes_of(count_argument(call, 'm'), ARGUMENT(MPI_Datatype, call, 'U')) : 0};
}

/* Where the call will leave its status: at `spare`, if the program does not want it. */
static MPI_Status* ask_for_status(mpi_call_t* call, MPI_Status* spare) {
    if (ARGUMENT(MPI_Status*, call, 'S') == MPI_STATUS_IGNORE) *argument_word(call, 'S') = KEY(spare);
    return ARGUMENT(MPI_Status*, call, 'S');
}

/* Runs a call that gets a message, or sees one, before it returns. */
static int receive_now(mpi_call_t* call, const envelope_t* envelope, bool is_only_seen) {
    MPI_Status spare;
    const MPI_Status* status = ask_for_status(call, &spare);
    envelope->communicator->users++;
    const int result = run(call);
    if (has_received(result) && (!has(call, 'f') || *ARGUMENT(int*, call, 'f'))) {
        request_t receive = {.sort = RECEIVE, .envelope = *envelope};
        take_status(&receive, status);
        record_receive(&call->call, &receive, is_only_seen);
    }
    release_communicator(envelope->communicator);
    return result;
}

static void keep_request(mpi_call_t* call, const envelope_t* sent, uint64_t id, const envelope_t* wanted) {
    if (has(call, 's')) {
        /* MPICH 4.0 gives MPI_Isendrecv an empty status. */
        request_t* receive = add_request(
            call,
            (request_t){
                .sort = RECEIVE, .envelope = *wanted, .is_active = true, .lacks_status = has(call, 'd')});
        if (receive != NULL) post_receive(receive);
    } else if (id != 0 &&
               (sent->bytes >= LEAST_AWAITED_BYTES || strncmp(call->function->text, "MPI_Iss", 7) == 0)) {
        add_request(call, (request_t){.sort = SEND, .id = id, .is_active = true});
    }
}

/* Its callees are inlined, since every message passes through them. */
__attribute__((flatten)) void transfer(mpi_call_t* call) {
    communicator_t* communicator = find_communicator(ARGUMENT(MPI_Comm, call, 'c'));
    if (communicator == NULL) return (void)run(call);
    const envelope_t sent = has(call, 'd') ? envelope_to_send(call, communicator) : (envelope_t){0};
    const envelope_t wanted = has(call, 's') ? envelope_to_receive(call, communicator) : (envelope_t){0};
    note_envelope(&call->call, has(call, 'd') ? &sent : &wanted);
    const uint64_t id = record_send(&call->call, &sent);
    const int result = has(call, 'S') ? receive_now(call, &wanted, false) : run(call);
    if (!has_received(result)) take_back_send(&sent);
    if (result == MPI_SUCCESS && has(call, 'r')) keep_request(call, &sent, id, &wanted);
}

void prepare_transfer(mpi_call_t* call) {
    communicator_t* communicator = find_communicator(ARGUMENT(MPI_Comm, call, 'c'));
    const bool is_send = has(call, 'd');
    const envelope_t envelope = (is_send ? envelope_to_send : envelope_to_receive)(call, communicator);
    note_envelope(&call->call, &envelope);
    if (run(call) == MPI_SUCCESS && communicator != NULL)
        add_request(
            call, (request_t){.sort = is_send ? SEND : RECEIVE, .envelope = envelope, .is_persistent = true});
}

static void look_for_message(mpi_call_t* call, bool is_only_seen) {
    const envelope_t wanted = envelope_to_receive(call, find_communicator(ARGUMENT(MPI_Comm, call, 'c')));
    if (wanted.communicator == NULL) return (void)run(call);
    receive_now(call, &wanted, is_only_seen);
}

void probe(mpi_call_t* call) { look_for_message(call, true); }

/* The message is this thread's from here on, so MPI_Mrecv only has to be timed. */
void match(mpi_call_t* call) { look_for_message(call, false); }

static int count_requests(const mpi_call_t* call) {
    if (ARGUMENT(MPI_Request*, call, 'R') == NULL) return 0;
    return has(call, 'k') ? ARGUMENT(int, call, 'k') : 1;
}

void start_requests(mpi_call_t* call) {
    MPI_Request* handles = ARGUMENT(MPI_Request*, call, 'R');
    const int count = count_requests(call);
    kept_request_t* few[FEW_REQUESTS];
    kept_request_t** all = count <= FEW_REQUESTS ? few : calloc(count, sizeof(void*));
    if (all == NULL) return (void)run(call);
    for (int index = 0; index < count; index++) {
        kept_request_t* kept = all[index] = take_request(handles[index]);
        if (kept == NULL || !kept->request.is_persistent) continue;
        kept->request.envelope = kept->asked_for;
        kept->request.is_active = true;
        if (kept->request.sort == SEND) kept->request.id = record_send(&call->call, &kept->asked_for);
        if (kept->request.sort == RECEIVE) post_receive(&kept->request);
    }
    run(call);
    /* Open MPI may have given a request another handle. */
    for (int index = 0; index < count; index++)
        if (all[index] != NULL) put_request(handles[index], all[index]);
    if (all != few) free((void*)all);
}

static void record_awaited(mpi_call_t* call, const request_t* request) {
    static luge_name_t name;
    static const luge_name_spec_t spec = {.kind = LUGE_KIND_MPI,
                                          .group = "mpi",
                                          .text = "awaited",
                                          .role = LUGE_ROLE_INSTANT,
                                          .meaning = LUGE_MEANING_AWAITED};
    if (!request->is_active || request->sort == RECEIVE || request->id == 0) return;
    luge_call_instant(&call->call, luge_kept_spec(&name, &spec));
    luge_note_uint(&call->call.events, request->sort == SEND ? "id" : "collective", request->id);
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

static void complete(mpi_call_t* call, awaited_t* all, MPI_Status* spare, int count, bool awaits_all) {
    const MPI_Request* handles = ARGUMENT(MPI_Request*, call, 'R');
    bool knows_any = false;
    for (int index = 0; index < count; index++) {
        all[index] = (awaited_t){take_request(handles[index]), false};
        knows_any |= all[index].kept != NULL;
        if (awaits_all && all[index].kept != NULL) record_awaited(call, &all[index].kept->request);
    }
    if (!knows_any) return (void)run(call);
    ask_for_status(call, spare);
    find_completed(call, run(call), all, count);
    for (int index = 0; index < count; index++) {
        kept_request_t* kept = all[index].kept;
        if (kept == NULL) continue;
        if (all[index].is_complete) {
            kept->request.is_active = false;
            if (kept->request.sort == RECEIVE) record_receive(&call->call, &kept->request, false);
        }
        if (kept->request.is_active || kept->request.is_persistent)
            put_request(handles[index], kept);
        else
            destroy(kept);
    }
}

static void complete_with_room(mpi_call_t* call, bool awaits_all) {
    const int count = count_requests(call);
    if (count <= FEW_REQUESTS) {
        awaited_t all[FEW_REQUESTS];
        MPI_Status spare[FEW_REQUESTS];
        return complete(call, all, spare, count, awaits_all);
    }
    awaited_t* all = calloc(count, sizeof *all);
    MPI_Status* spare = calloc(count, sizeof *spare);
    complete(call, all, spare, all != NULL && spare != NULL ? count : 0, awaits_all);
    free(all);
    free(spare);
}

void complete_requests(mpi_call_t* call) { complete_with_room(call, false); }

void await_requests(mpi_call_t* call) { complete_with_room(call, true); }

void cancel_request(mpi_call_t* call) {
    kept_request_t* kept = count_requests(call) > 0 ? find_request(*ARGUMENT(MPI_Request*, call, 'R')) : NULL;
    if (kept != NULL) kept->request.may_be_cancelled = true;
    run(call);
}

void free_request(mpi_call_t* call) {
    if (count_requests(call) > 0) destroy(take_request(*ARGUMENT(MPI_Request*, call, 'R')));
    run(call);
}
