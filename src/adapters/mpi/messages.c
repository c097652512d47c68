#include "adapters/mpi/messages.h"

#include "adapters/mpi/meanings.h"

/* Ids stay below 2^53, which a double in a reader's script holds exactly. */
#define ID_SHIFT 16
#define CHANNEL_STEP 0x3c6ef372fe94f82bULL /* any large number: no tag can make up for it */
#define MOST_COUNTED_TAGS (1 << 20)

static bool is_definite(const envelope_t* envelope) {
    return envelope->communicator != NULL && envelope->tag >= 0 &&
           world_rank(envelope->communicator, envelope->peer) >= 0;
}

/* A program may use each tag just once, so large ones share their counts. */
static uint64_t count_message(const envelope_t* envelope, bool is_send, int change) {
    const uint64_t tag = envelope->tag < MOST_COUNTED_TAGS ? (uint64_t)envelope->tag
                                                           : mixed(0, envelope->tag) % MOST_COUNTED_TAGS;
    return table_add(&envelope->communicator->messages,
                     (uint64_t)envelope->peer << 32 | tag << 3 | envelope->channel << 1 | is_send, change);
}

static uint64_t next_id_with(uint64_t peer, const envelope_t* envelope, bool is_send, int change) {
    const uint64_t own = own_world_rank;
    const uint64_t route =
        mixed(mixed(0, is_send ? own << 32 | peer : peer << 32 | own) + envelope->channel * CHANNEL_STEP,
              (uint64_t)envelope->communicator->id << 32 | (uint32_t)envelope->tag);
    return (route >> ID_SHIFT) + 1 + count_message(envelope, is_send, change);
}

static uint64_t next_id(const envelope_t* envelope, bool is_send, int change) {
    return next_id_with(world_rank(envelope->communicator, envelope->peer), envelope, is_send, change);
}

void note_envelope(luge_call_t* call, const envelope_t* envelope) {
    if (envelope->communicator == NULL) return;
    const int peer = world_rank(envelope->communicator, envelope->peer);
    if (peer >= 0)
        luge_note_int(&call->events, "peer", peer);
    else
        luge_note_text(&call->events, "peer",
                       envelope->peer == MPI_ANY_SOURCE  ? "any"
                       : envelope->peer == MPI_PROC_NULL ? "none"
                                                         : "unknown");
    if (envelope->tag == MPI_ANY_TAG)
        luge_note_text(&call->events, "tag", "any");
    else
        luge_note_int(&call->events, "tag", envelope->tag);
    luge_note_uint(&call->events, "bytes", envelope->bytes);
    note_communicator(call, envelope->communicator);
}

LUGE_INLINE void record_point(luge_call_t* call, const envelope_t* envelope, uint64_t id, const char* step) {
    static luge_name_t name;
    add_instant(call, &name, "message", LUGE_MEANING_MESSAGE);
    luge_note_uint(&call->events, "id", id);
    luge_note_text(&call->events, "step", step);
    note_envelope(call, envelope);
    if (envelope->has_request) luge_note_uint(&call->events, "request", envelope->request);
}

void record_signal(luge_call_t* call, communicator_t* window, channel_t channel, int peer, step_t step) {
    static luge_name_t name;
    if (peer < 0) return;
    const envelope_t envelope = {.communicator = window, .peer = peer, .channel = channel};
    add_instant(call, &name, "signal", LUGE_MEANING_SIGNAL);
    luge_note_uint(&call->events, "id", next_id_with(peer, &envelope, step == SENT, step != SEEN));
    luge_note_text(&call->events, "step", step == SENT ? "start" : step == SEEN ? "step" : "end");
    luge_note_int(&call->events, "peer", peer);
    note_communicator(call, window);
}

uint64_t record_send(luge_call_t* call, const envelope_t* envelope) {
    if (!is_definite(envelope)) return 0;
    const uint64_t id = next_id(envelope, true, 1);
    record_point(call, envelope, id, "start");
    return id;
}

void take_back_send(const envelope_t* envelope) {
    if (is_definite(envelope)) count_message(envelope, true, -1);
}

void post_receive(request_t* receive) {
    communicator_t* communicator = receive->envelope.communicator;
    unlist_receive(receive);
    receive->id = 0;
    receive->may_be_cancelled = false;
    receive->is_listed = true;
    receive->earlier = communicator->last_receive;
    receive->later = NULL;
    *(receive->earlier != NULL ? &receive->earlier->later : &communicator->first_receive) = receive;
    communicator->last_receive = receive;
}

void unlist_receive(request_t* receive) {
    communicator_t* communicator = receive->envelope.communicator;
    if (!receive->is_listed) return;
    receive->is_listed = false;
    *(receive->earlier != NULL ? &receive->earlier->later : &communicator->first_receive) = receive->later;
    *(receive->later != NULL ? &receive->later->earlier : &communicator->last_receive) = receive->earlier;
}

void take_status(request_t* receive, const MPI_Status* status) {
    if (receive->lacks_status) return;
    /* Only the status of a request says whether it was cancelled. */
    const bool is_cancelled = receive->is_active && was_cancelled(status);
    receive->may_be_cancelled = false;
    receive->envelope.peer = is_cancelled ? MPI_PROC_NULL : status->MPI_SOURCE;
    receive->envelope.tag = status->MPI_TAG;
    receive->envelope.bytes = received_bytes(status);
}

/* Earlier receives of the same envelope have got earlier messages, even if the program has yet to ask. An
 * earlier wildcard may have too, but to ask the library would not be safe. Two such messages then swap their
 * ids. */
static void number_receive(request_t* receive, int change) {
    const envelope_t* envelope = &receive->envelope;
    request_t* next = envelope->communicator->first_receive;
    for (request_t* earlier = next; earlier != NULL && earlier != receive; earlier = next) {
        next = earlier->later;
        if (earlier->envelope.peer != envelope->peer || earlier->envelope.tag != envelope->tag ||
            earlier->envelope.channel != envelope->channel || earlier->may_be_cancelled)
            continue;
        earlier->id = next_id(envelope, false, 1);
        unlist_receive(earlier);
    }
    receive->id = next_id(envelope, false, change);
}

bool record_receive(luge_call_t* call, request_t* receive, bool is_only_seen) {
    const bool has_message = is_definite(&receive->envelope);
    if (has_message) {
        receive->envelope.request = receive->number;
        receive->envelope.has_request = receive->number != 0;
        if (receive->id == 0) number_receive(receive, is_only_seen ? 0 : 1);
        if (is_only_seen)
            record_point(call, &receive->envelope, receive->id, "step");
        else
            record_point(call, &receive->envelope, receive->id, "end");
    }
    unlist_receive(receive);
    return has_message;
}

void abandon_receive(request_t* receive) {
    if (receive->is_listed && !receive->may_be_cancelled && is_definite(&receive->envelope))
        number_receive(receive, 1);
    unlist_receive(receive);
}

uint64_t next_collective(communicator_t* communicator) {
    const uint64_t first = communicator->id == 0 ? 0 : mixed(0, communicator->id) >> ID_SHIFT;
    return first + ++communicator->collectives;
}

uint64_t next_run(uint64_t id) { return mixed(1, id) >> 11; }
