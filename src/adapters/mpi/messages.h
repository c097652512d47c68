/* Gives a message the same id at both its ends, without sending anything along.
 *
 * MPI delivers the messages of one communicator, sender and tag in order, to receives in the order of their
 * posting. So each side only has to count. Hold the lock for all of this. */
#ifndef LUGE_ADAPTERS_MPI_MESSAGES_H
#define LUGE_ADAPTERS_MPI_MESSAGES_H

#include "adapters/mpi/communicators.h"

/* What is sent on one channel matches nothing on another. */
typedef enum channel { MESSAGES, PARTITIONS, POSTS, COMPLETIONS } channel_t;
typedef enum step { SENT, SEEN, RECEIVED } step_t;

typedef struct envelope {
    communicator_t* communicator;
    int peer; /* in the communicator; for a collective operation, its root in MPI_COMM_WORLD */
    int tag;
    uint64_t bytes;
    channel_t channel;
    bool has_request;
    uint64_t request; /* the number of its run, or 0 for a send that is as good as over */
} envelope_t;

/* An operation that a later call completes. */
typedef struct request {
    enum { SEND, RECEIVE, COLLECTIVE, ACCESS } sort;
    envelope_t envelope;
    uint64_t id;     /* of its message or collective operation; 0 while that is unknown */
    uint64_t number; /* of this run, or 0 if the trace has none */
    luge_collective_t operation;
    bool has_bytes;
    bool is_persistent;
    bool is_active;
    bool may_be_cancelled;
    bool lacks_status; /* so the envelope has to do */
    bool is_listed;    /* among its communicator's receives */
    struct request* earlier;
    struct request* later;
} request_t;

/* Adds the envelope to the latest event. */
void note_envelope(luge_call_t* call, const envelope_t* envelope);

/* Records the start of a message, and returns its id, or 0 if there is none. */
uint64_t record_send(luge_call_t* call, const envelope_t* envelope);
/* The library has refused that message. */
void take_back_send(const envelope_t* envelope);

void post_receive(request_t* receive);
void unlist_receive(request_t* receive);
/* Fills in what a wildcard stood for. Do so for all that a call has completed, before recording any. */
void take_status(request_t* receive, const MPI_Status* status);
/* Records the end of its message; or a step of it, if it was only seen and stays to be received. Returns
 * whether there was a message. */
bool record_receive(luge_call_t* call, request_t* receive, bool is_only_seen);
/* For a receive that will get its message unseen. */
void abandon_receive(request_t* receive);

/* Records one end of a signal between this rank and that one of MPI_COMM_WORLD. */
void record_signal(luge_call_t* call, communicator_t* window, channel_t channel, int peer, step_t step);

uint64_t next_collective(communicator_t* communicator);
/* The id of a persistent operation's next run. */
uint64_t next_run(uint64_t id);

#endif
