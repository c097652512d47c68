/* Sends, receives and probes. */
#include "adapters/mpi/requests.h"

/* A smaller send is buffered, unless it is synchronous, and so never waits for its receiver. */
#define LEAST_AWAITED_BYTES 1024

static envelope_t envelope_to_send(const mpi_call_t* call, communicator_t* communicator) {
    return (envelope_t){communicator, ARGUMENT(int, call, 'd'), ARGUMENT(int, call, 't'),
                        bytes_of(count_argument(call, 'n'), ARGUMENT(MPI_Datatype, call, 'T'))};
}

static envelope_t envelope_to_receive(const mpi_call_t* call, communicator_t* communicator) {
    return (envelope_t){
        communicator, ARGUMENT(int, call, 's'), ARGUMENT(int, call, 'g'),
        has(call, 'm') ? bytes_of(count_argument(call, 'm'), ARGUMENT(MPI_Datatype, call, 'U')) : 0};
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

static bool may_wait_later(const mpi_call_t* call, const envelope_t* sent) {
    return !has(call, 's') &&
           (sent->bytes >= LEAST_AWAITED_BYTES || strncmp(call->function->text, "MPI_Iss", 7) == 0);
}

static void keep_request(mpi_call_t* call, const envelope_t* sent, uint64_t id, const envelope_t* wanted) {
    /* MPICH 4.0 gives MPI_Isendrecv an empty status. */
    if (has(call, 's'))
        add_request(call, (request_t){.sort = RECEIVE, .envelope = *wanted, .lacks_status = has(call, 'd')});
    else if (id != 0 && sent->request != 0)
        add_request(call, (request_t){.sort = SEND, .envelope = *sent, .id = id, .number = sent->request});
}

/* Its callees are inlined, since every message passes through them. */
__attribute__((flatten)) void transfer(mpi_call_t* call) {
    communicator_t* communicator = find_communicator(ARGUMENT(MPI_Comm, call, 'c'));
    if (communicator == NULL) return (void)run(call);
    envelope_t sent = has(call, 'd') ? envelope_to_send(call, communicator) : (envelope_t){0};
    const envelope_t wanted = has(call, 's') ? envelope_to_receive(call, communicator) : (envelope_t){0};
    note_envelope(&call->call, has(call, 'd') ? &sent : &wanted);
    sent.has_request = has(call, 'r');
    if (sent.has_request && may_wait_later(call, &sent)) sent.request = next_request();
    const uint64_t id = record_send(&call->call, &sent);
    const int result = has(call, 'S') ? receive_now(call, &wanted, false) : run(call);
    if (!has_received(result)) take_back_send(&sent);
    if (result == MPI_SUCCESS && has(call, 'r')) keep_request(call, &sent, id, &wanted);
}

void prepare_transfer(mpi_call_t* call) {
    communicator_t* communicator = find_communicator(ARGUMENT(MPI_Comm, call, 'c'));
    const bool is_send = has(call, 'd');
    envelope_t envelope = (is_send ? envelope_to_send : envelope_to_receive)(call, communicator);
    envelope.has_request = true;
    if (has(call, 'p')) {
        envelope.channel = PARTITIONS;
        envelope.bytes *= ARGUMENT(int, call, 'p');
    }
    note_envelope(&call->call, &envelope);
    if (run(call) == MPI_SUCCESS && communicator != NULL)
        add_request(call, (request_t){.sort = is_send ? SEND : RECEIVE,
                                      .envelope = envelope,
                                      .is_persistent = true,
                                      .lacks_status = has(call, 'p')});
}

static void look_for_message(mpi_call_t* call, bool is_only_seen) {
    const envelope_t wanted = envelope_to_receive(call, find_communicator(ARGUMENT(MPI_Comm, call, 'c')));
    if (wanted.communicator == NULL) return (void)run(call);
    receive_now(call, &wanted, is_only_seen);
}

void probe(mpi_call_t* call) { look_for_message(call, true); }

/* The message is this thread's from here on, so MPI_Mrecv only has to be timed. */
void match(mpi_call_t* call) { look_for_message(call, false); }
