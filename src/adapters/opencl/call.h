/* A call of OpenCL on its way through a wrapper. All of its functions take integers and pointers alone. */
#ifndef LUGE_ADAPTERS_OPENCL_CALL_H
#define LUGE_ADAPTERS_OPENCL_CALL_H

#include "adapters/opencl/library.h"
#include "adapters/wrapper.h"

typedef struct call call_t;

/* Sets the call's result, as a rule through pass_on(). The values that it notes go with the result. */
typedef void action_t(call_t* call);

typedef struct function {
    const char* text;
    const char* parameters; /* functions.c explains the letters */
    action_t* action;
    const char* operation; /* what it puts on a queue: "kernel", "copy" or a name; or null */
    const char* direction; /* of a copy, if that is known */
    bool has_no_error;
    luge_name_t name;
} function_t;

struct call {
    const function_t* function;
    uint64_t words[14];
    uint64_t result;
    cl_int error;
    int error_number;     /* errno, as the program is to see it */
    uint64_t correlation; /* of a launch that is recorded, or 0 */
    luge_call_t traced;
};

/* The argument that has this letter, or null. */
static inline uint64_t* find_word(call_t* call, char letter) {
    const char* found = strchr(call->function->parameters, letter);
    return found != NULL ? &call->words[found - call->function->parameters] : NULL;
}

/* The value of the argument that has this letter, or 0. */
static inline uint64_t word_of(call_t* call, char letter) {
    const uint64_t* word = find_word(call, letter);
    return word != NULL ? *word : 0;
}

action_t pass_on;

/* Instead of pass_on(), for a function that returns its error. */
static inline void answer(call_t* call, cl_int error) {
    call->error = error;
    call->result = (uint32_t)error;
}

uint64_t trace_call(function_t* function, const uint64_t* words);

#endif
