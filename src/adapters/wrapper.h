/* Wrappers. An adapter that exports luge_wrap_NAME gets the calls of its library's NAME, however they were
 * bound:
 *
 *     LUGE_API int luge_wrap_send(int to) {
 *         LUGE_CALL(call, LUGE_KIND_MPI, "mpi", "send");
 *         luge_note_int(&call.events, "peer", to);
 *         luge_call_start(&call);
 *         const int result = LUGE_ORIGINAL(call, send)(to);
 *         luge_call_stop(&call);
 *         luge_note_int(&call.events, "result", result);
 *         luge_call_end(&call);
 *         return result;
 *     }
 */
#ifndef LUGE_ADAPTERS_WRAPPER_H
#define LUGE_ADAPTERS_WRAPPER_H

#include <stdbool.h>

#include "adapters/events.h"

typedef struct luge_call {
    void (*original)(void);
    luge_name_t name; /* 0 while nothing records it */
    luge_events_t events;
} luge_call_t;

/* Must come before any other call of the library. */
#define LUGE_CALL(call, kind, group, text) \
    static luge_name_t call##_name;        \
    luge_call_t call;                      \
    luge_call_open(&(call), &call##_name, kind, group, text)

#define LUGE_ORIGINAL(call, function) ((__typeof__(function)*)(call).original)

/* Looks the name up once. */
LUGE_INLINE luge_name_t luge_kept_name(luge_name_t* kept, luge_kinds_t kind, luge_role_t role,
                                       const char* group, const char* text) {
    luge_name_t name = __atomic_load_n(kept, __ATOMIC_ACQUIRE);
    if (__builtin_expect(name == 0, 0)) {
        name =
            luge_adapter_name(&(luge_name_spec_t){.kind = kind, .group = group, .text = text, .role = role});
        __atomic_store_n(kept, name, __ATOMIC_RELEASE);
    }
    return name;
}

/* As luge_kept_name, for a name that needs more of the spec, such as a meaning. */
LUGE_INLINE luge_name_t luge_kept_spec(luge_name_t* kept, const luge_name_spec_t* spec) {
    luge_name_t name = __atomic_load_n(kept, __ATOMIC_ACQUIRE);
    if (__builtin_expect(name == 0, 0)) {
        name = luge_adapter_name(spec);
        __atomic_store_n(kept, name, __ATOMIC_RELEASE);
    }
    return name;
}

/* The name is 0 for a call that is not recorded. */
LUGE_INLINE void luge_call_open_named(luge_call_t* call, luge_name_t name) {
    call->original = luge_adapter_wrapped.original;
    luge_adapter_wrapped.outermost = luge_adapter_wrapped.stack;
    luge_events_clear(&call->events, luge_adapter_wrapped.stack);
    call->name = name;
    luge_adapter_wrapped.open = name;
    luge_events_add(&call->events, name, LUGE_START);
}

LUGE_INLINE void luge_call_open(luge_call_t* call, luge_name_t* kept, luge_kinds_t kind, const char* group,
                                const char* text) {
    luge_call_open_named(
        call, luge_is_recording(kind) ? luge_kept_name(kept, kind, LUGE_ROLE_CALL, group, text) : 0);
}

/* An instant inside the call. */
LUGE_INLINE void luge_call_instant(luge_call_t* call, luge_name_t name) {
    luge_events_add(&call->events, call->name != 0 ? name : 0, LUGE_INSTANT);
}

LUGE_INLINE void luge_call_start(luge_call_t* call) {
    if (call->name != 0) luge_adapter_write(&call->events);
    call->events.size = 0;
}

/* The values that follow are its result. */
LUGE_INLINE void luge_call_stop(luge_call_t* call) { luge_events_add(&call->events, call->name, LUGE_STOP); }

LUGE_INLINE void luge_call_end(luge_call_t* call) {
    if (call->name != 0) luge_adapter_write(&call->events);
    luge_adapter_wrapped.outermost = 0;
}

/* A wrapper for any function whose arguments are at most 14 integers and pointers, and whose result is one of
 * those or a double, has these parameters and this result, and gives its arguments to luge_call_with. */
typedef struct luge_any_result {
    uint64_t integer;
    double real;
} luge_any_result_t;

#define LUGE_ANY_PARAMETERS                                                                                 \
    uint64_t w0, uint64_t w1, uint64_t w2, uint64_t w3, uint64_t w4, uint64_t w5, uint64_t w6, uint64_t w7, \
        uint64_t w8, uint64_t w9, uint64_t w10, uint64_t w11, uint64_t w12, uint64_t w13
#define LUGE_ANY_ARGUMENTS w0, w1, w2, w3, w4, w5, w6, w7, w8, w9, w10, w11, w12, w13

LUGE_INLINE luge_any_result_t luge_call_with(const luge_call_t* call, const uint64_t* words) {
    return ((luge_any_result_t(*)(LUGE_ANY_PARAMETERS))call->original)(
        words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7], words[8], words[9],
        words[10], words[11], words[12], words[13]);
}

#endif
