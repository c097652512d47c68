/* Tasks on libgomp. The runtime copies a task's data, and writes into it for loops and detached tasks, so the
 * data stays as it is. Instead each body gets a stand-in of its own, which knows what to call. */
#include "adapters/openmp/gomp.h"

enum { STAND_INS = 512 };

static body_t* bodies[STAND_INS];

__attribute__((noinline)) static void run_task(void* data, unsigned slot) {
    body_t* const body = __atomic_load_n(&bodies[slot], __ATOMIC_RELAXED);
    const luge_name_t name = construct_name(TASK, body);
    luge_adapter_use(name, LUGE_START);
    run_body(body, data);
    luge_adapter_use(name, LUGE_STOP);
}

/* Slots are numbered in octal. */
#define EIGHT(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
/* clang-format off */
#define SIXTY_FOUR(each, n) \
    EIGHT(each, n##0) EIGHT(each, n##1) EIGHT(each, n##2) EIGHT(each, n##3) \
    EIGHT(each, n##4) EIGHT(each, n##5) EIGHT(each, n##6) EIGHT(each, n##7)
#define ALL_SLOTS(each) \
    SIXTY_FOUR(each, 00) SIXTY_FOUR(each, 01) SIXTY_FOUR(each, 02) SIXTY_FOUR(each, 03) \
    SIXTY_FOUR(each, 04) SIXTY_FOUR(each, 05) SIXTY_FOUR(each, 06) SIXTY_FOUR(each, 07)
/* clang-format on */

#define DEFINE(slot) \
    static void stand_in_##slot(void* data) { run_task(data, slot); }
#define LIST(slot) stand_in_##slot,

ALL_SLOTS(DEFINE)

static body_t* const stand_ins[STAND_INS] = {ALL_SLOTS(LIST)};

static body_t* stand_in_for(body_t* body) {
    static bool is_full;
    for (unsigned step = 0; step < STAND_INS; step++) {
        const unsigned slot = ((uintptr_t)body / 16 + step) % STAND_INS;
        body_t* known = __atomic_load_n(&bodies[slot], __ATOMIC_RELAXED);
        if (known == NULL && __atomic_compare_exchange_n(&bodies[slot], &known, body, false, __ATOMIC_RELAXED,
                                                         __ATOMIC_RELAXED))
            known = body;
        if (known == body) return stand_ins[slot];
    }
    if (!__atomic_exchange_n(&is_full, true, __ATOMIC_RELAXED))
        luge_adapter_gap("only the tasks of the first 512 task constructs are recorded on libgomp", 0);
    return body;
}

static uint64_t create_tasks(gomp_call_t* call, bool is_loop) {
    body_t* const body = (body_t*)call->words[0]; /* NOLINT(performance-no-int-to-ptr) */
    if (luge_is_recording(LUGE_KIND_OPENMP)) call->words[0] = (uintptr_t)stand_in_for(body);
    return pass_on_as(call, is_loop ? construct_name(TASKLOOP, body) : 0);
}

GOMP_WRAPPER(GOMP_task, create_tasks(call, false))
GOMP_WRAPPER(GOMP_taskloop, create_tasks(call, true))
GOMP_WRAPPER(GOMP_taskloop_ull, create_tasks(call, true))
