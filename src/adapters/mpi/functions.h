/* What each function of MPI does, and which of its arguments say so. */
#ifndef LUGE_ADAPTERS_MPI_FUNCTIONS_H
#define LUGE_ADAPTERS_MPI_FUNCTIONS_H

#include "adapters/mpi/communicators.h"

typedef struct mpi_call mpi_call_t;

/* An action records the start, makes the call with run(), and adds the instants that follow. */
typedef void action_t(mpi_call_t* call);

typedef struct function {
    const char* text;
    luge_name_t name;
    bool is_described; /* the fields below are filled in at its first call */
    bool has_large_counts;
    bool is_persistent; /* the form of a collective operation that MPI_Start runs */
    luge_meaning_t meaning;
    luge_collective_t operation;
    action_t* action;       /* null if it is only timed */
    uint8_t positions[128]; /* by a parameter's letter: its position, plus one */
} function_t;

struct mpi_call {
    const function_t* function;
    uint64_t* words; /* the arguments */
    luge_any_result_t result;
    luge_call_t call;
};

/* In rules.c, which also lists the letters. */
void describe(function_t* function);

/* Holds the lock before and after. Returns the function's result. */
int run(mpi_call_t* call);

static inline bool has(const mpi_call_t* call, unsigned char letter) {
    return call->function->positions[letter] != 0;
}
static inline uint64_t* argument_word(const mpi_call_t* call, unsigned char letter) {
    return &call->words[call->function->positions[letter] - 1];
}
#define ARGUMENT(type, call, letter) HANDLE(type, *argument_word(call, letter))
static inline int64_t count_argument(const mpi_call_t* call, unsigned char letter) {
    return call->function->has_large_counts ? (int64_t)*argument_word(call, letter)
                                            : ARGUMENT(int, call, letter);
}

/* In point_to_point.c. */
action_t transfer, prepare_transfer, probe, match;

/* In requests.c. */
action_t start_requests, complete_requests, cancel_request, free_request;

/* In collectives.c. */
action_t collective, exchange;
/* Numbers a collective operation of the communicator, which may be null, and notes that with the call. */
uint64_t note_collective(mpi_call_t* call, communicator_t* communicator);

/* In handles.c. */
action_t make_communicator, make_window_or_file, free_handle, free_type;
/* The communicator, window or file that the call is about; or null. */
communicator_t* communicator_of(const mpi_call_t* call);

/* In one_sided.c. */
action_t access_remote, lock_remote, unlock_remote, open_exposure, close_exposure, open_access, close_access;

/* In job.c. */
action_t initialise, finalise, start_session, end_session;

/* In polls.c. They come before and after a recorded call that polls. */
void start_poll(luge_call_t* call);
void stop_poll(void);

#endif
