/* What each function of MPI does, and which of its arguments say so. */
#ifndef LUGE_ADAPTERS_MPI_FUNCTIONS_H
#define LUGE_ADAPTERS_MPI_FUNCTIONS_H

#include "adapters/mpi/library.h"
#include "adapters/wrapper.h"

typedef struct function {
    const char* text;
    luge_name_t name;
    const struct rule* rule; /* null until its first call */
    bool has_large_counts;
    uint8_t positions[128]; /* by a parameter's letter: its position, plus one */
} function_t;

typedef struct mpi_call {
    const function_t* function;
    uint64_t* words; /* the arguments */
    luge_any_result_t result;
    luge_call_t call;
} mpi_call_t;

/* An action records the start, makes the call with run(), and adds the instants that follow. */
typedef void action_t(mpi_call_t* call);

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
action_t transfer, prepare_transfer, probe, match, start_requests, complete_requests, await_requests,
    cancel_request, free_request;
/* Lets a later call wait for the operation whose request this call has made. */
void add_collective_request(const mpi_call_t* call, uint64_t id);

/* In collectives.c. */
action_t collective, exchange, make_communicator, free_communicator, free_type, initialise, finalise;

#endif
