/* What the wrappers for gcc's libgomp share. They take the words of any call, since the GOMP_ functions have
 * only integers and pointers, and have gained parameters over the years. */
#ifndef LUGE_ADAPTERS_OPENMP_GOMP_H
#define LUGE_ADAPTERS_OPENMP_GOMP_H

#include "adapters/openmp/constructs.h"
#include "adapters/wrapper.h"

/* A function that the compiler has outlined. */
typedef void body_t(void* data);

typedef struct gomp_call {
    void (*original)(void);
    uint64_t stack;
    const void* return_address;
    uint64_t words[11];
} gomp_call_t;

#define GOMP_PARAMETERS                                                                                     \
    uint64_t w0, uint64_t w1, uint64_t w2, uint64_t w3, uint64_t w4, uint64_t w5, uint64_t w6, uint64_t w7, \
        uint64_t w8, uint64_t w9, uint64_t w10

/* The handler is an expression of `call`. */
#define GOMP_WRAPPER(function, handler)                                                    \
    LUGE_API uint64_t luge_wrap_##function(GOMP_PARAMETERS) {                              \
        gomp_call_t* call = &(gomp_call_t){luge_adapter_wrapped.original,                  \
                                           luge_adapter_wrapped.stack,                     \
                                           __builtin_return_address(0),                    \
                                           {w0, w1, w2, w3, w4, w5, w6, w7, w8, w9, w10}}; \
        return handler;                                                                    \
    }

uint64_t pass_on(const gomp_call_t* call);
/* Calls the original function, and records the call under that name. */
uint64_t pass_on_as(const gomp_call_t* call, luge_name_t name);

/* Notes the body as the address of what it reaches by a tail call. */
void run_body(body_t* body, void* data);

#endif
