/* Regions, work-sharing and waits on gcc's libgomp, which has no interface for tools. */
#include "adapters/openmp/gomp.h"

static __thread struct {
    body_t* body;
    luge_name_t work; /* the open loop or sections */
    const void* work_address;
    unsigned depth;  /* the n of that loop's `ordered(n)` */
    bool is_closing; /* the next barrier is ours */
} self;

/* NOLINTBEGIN(performance-no-int-to-ptr): a call's words are its pointers too */

uint64_t pass_on(const gomp_call_t* call) {
    const uint64_t* w = call->words;
    return ((uint64_t(*)(GOMP_PARAMETERS))call->original)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7],
                                                          w[8], w[9], w[10]);
}

uint64_t pass_on_as(const gomp_call_t* call, luge_name_t name) {
    write_call(name, LUGE_START, call->stack);
    const uint64_t result = pass_on(call);
    write_call(name, LUGE_STOP, call->stack);
    return result;
}

void run_body(body_t* body, void* data) {
    body_t* const outer = self.body;
    self.body = body;
    body(data);
    self.body = outer;
}

/* The bounds of this adapter's code, which the linker defines. */
extern const char own_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const char own_end[] __asm__("_DYNAMIC") __attribute__((visibility("hidden")));

static const void* address_of(const gomp_call_t* call) {
    const uintptr_t from = (uintptr_t)call->return_address;
    const bool is_tail_call = from >= (uintptr_t)own_start && from < (uintptr_t)own_end;
    return is_tail_call ? (const void*)self.body : call_before(call->return_address);
}

static luge_name_t name_at(const gomp_call_t* call, construct_t construct) {
    return construct_name(construct, address_of(call));
}

/* ---- Work-sharing. The compiler divides a static loop itself, so nothing shows of that. ---- */

/* One of libgomp's functions that start work may call another, so only the first opens the event. */
static uint64_t start_work(const gomp_call_t* call, construct_t construct) {
    if (self.work == 0) {
        self.work_address = address_of(call);
        self.work = construct_name(construct, self.work_address);
        luge_adapter_use(self.work, LUGE_START);
    }
    return pass_on(call);
}

static void stop_work(void) {
    luge_adapter_use(self.work, LUGE_STOP);
    self.work = 0;
}

static uint64_t end_work(const gomp_call_t* call, bool waits) {
    stop_work();
    return pass_on_as(call, waits ? name_at(call, IMPLICIT_BARRIER) : 0);
}

#define LOOP_START(schedule)                                   \
    GOMP_WRAPPER(GOMP_loop_##schedule, start_work(call, LOOP)) \
    GOMP_WRAPPER(GOMP_loop_ull_##schedule, start_work(call, LOOP))

static uint64_t start_doacross(const gomp_call_t* call) {
    self.depth = (unsigned)call->words[0];
    return start_work(call, LOOP);
}

#define DOACROSS_START(schedule)                                      \
    GOMP_WRAPPER(GOMP_loop_doacross_##schedule, start_doacross(call)) \
    GOMP_WRAPPER(GOMP_loop_ull_doacross_##schedule, start_doacross(call))

LOOP_START(start)
LOOP_START(static_start)
LOOP_START(dynamic_start)
LOOP_START(guided_start)
LOOP_START(runtime_start)
LOOP_START(nonmonotonic_dynamic_start)
LOOP_START(nonmonotonic_guided_start)
LOOP_START(nonmonotonic_runtime_start)
LOOP_START(maybe_nonmonotonic_runtime_start)
LOOP_START(ordered_start)
LOOP_START(ordered_static_start)
LOOP_START(ordered_dynamic_start)
LOOP_START(ordered_guided_start)
LOOP_START(ordered_runtime_start)
DOACROSS_START(start)
DOACROSS_START(static_start)
DOACROSS_START(dynamic_start)
DOACROSS_START(guided_start)
DOACROSS_START(runtime_start)
GOMP_WRAPPER(GOMP_sections_start, start_work(call, SECTIONS))
GOMP_WRAPPER(GOMP_sections2_start, start_work(call, SECTIONS))
GOMP_WRAPPER(GOMP_loop_end, end_work(call, true))
GOMP_WRAPPER(GOMP_loop_end_cancel, end_work(call, true))
GOMP_WRAPPER(GOMP_loop_end_nowait, end_work(call, false))
GOMP_WRAPPER(GOMP_sections_end, end_work(call, true))
GOMP_WRAPPER(GOMP_sections_end_cancel, end_work(call, true))
GOMP_WRAPPER(GOMP_sections_end_nowait, end_work(call, false))

/* ---- Waits ---- */

static uint64_t wait_at_barrier(const gomp_call_t* call) {
    const bool is_ours = self.is_closing;
    self.is_closing = false;
    return pass_on_as(call, is_ours ? 0 : name_at(call, BARRIER));
}

/* Deeper calls pass their wrappers by: a wait for a lock runs no code of the program's, and the functions for
 * Fortran call those for C. */
static uint64_t wait_for_lock(const gomp_call_t* call, luge_name_t name) {
    luge_adapter_wrapped.outermost = call->stack;
    luge_adapter_wrapped.open = name;
    const uint64_t result = pass_on_as(call, name);
    luge_adapter_wrapped.outermost = 0;
    return result;
}

GOMP_WRAPPER(GOMP_barrier, wait_at_barrier(call))
GOMP_WRAPPER(GOMP_barrier_cancel, wait_at_barrier(call))
GOMP_WRAPPER(GOMP_taskwait, pass_on_as(call, name_at(call, TASKWAIT)))
GOMP_WRAPPER(GOMP_taskwait_depend, pass_on_as(call, name_at(call, TASKWAIT)))
GOMP_WRAPPER(GOMP_taskgroup_end, pass_on_as(call, name_at(call, TASKGROUP_WAIT)))
GOMP_WRAPPER(GOMP_critical_start, wait_for_lock(call, name_at(call, CRITICAL_WAIT)))
GOMP_WRAPPER(GOMP_critical_name_start, wait_for_lock(call, name_at(call, CRITICAL_WAIT)))
/* libgomp also calls this itself, between the chunks of the loop. */
GOMP_WRAPPER(GOMP_ordered_start, wait_for_lock(call, construct_name(ORDERED_WAIT, self.work_address)))
GOMP_WRAPPER(omp_set_lock, wait_for_lock(call, name_at(call, LOCK_WAIT)))
GOMP_WRAPPER(omp_set_lock_, wait_for_lock(call, name_at(call, LOCK_WAIT)))
GOMP_WRAPPER(omp_set_nest_lock, wait_for_lock(call, name_at(call, LOCK_WAIT)))
GOMP_WRAPPER(omp_set_nest_lock_, wait_for_lock(call, name_at(call, LOCK_WAIT)))

/* A sink has an argument for each of its loops. No nest of 64 would ever end. */
enum { IN_REGISTERS = 6, ON_STACK = 58 };
typedef struct stack_words {
    uint64_t words[ON_STACK];
} stack_words_t;
#define SINK_PARAMETERS \
    uint64_t w0, uint64_t w1, uint64_t w2, uint64_t w3, uint64_t w4, uint64_t w5, stack_words_t rest

#define SINK_WRAPPER(function)                                                               \
    LUGE_API void luge_wrap_##function(SINK_PARAMETERS) {                                    \
        const gomp_call_t call = {luge_adapter_wrapped.original, luge_adapter_wrapped.stack, \
                                  __builtin_return_address(0)};                              \
        const luge_name_t name = name_at(&call, ORDERED_WAIT);                               \
        start_sink(name, call.stack, (uint64_t[]){w0, w1, w2, w3, w4, w5}, told_depth());    \
        ((void (*)(SINK_PARAMETERS))call.original)(w0, w1, w2, w3, w4, w5, rest);            \
        write_call(name, LUGE_STOP, call.stack);                                             \
    }

/* The outer counters are enough to tell which thread has an iteration. */
static unsigned told_depth(void) { return self.depth < IN_REGISTERS ? self.depth : IN_REGISTERS; }

static uint64_t pass_source(const gomp_call_t* call) {
    write_source((const uint64_t*)call->words[0], told_depth());
    return pass_on(call);
}

SINK_WRAPPER(GOMP_doacross_wait)
SINK_WRAPPER(GOMP_doacross_ull_wait)
GOMP_WRAPPER(GOMP_doacross_post, pass_source(call))
GOMP_WRAPPER(GOMP_doacross_ull_post, pass_source(call))

/* ---- Regions ---- */

typedef struct library {
    void (*reached_by)(void);
    int (*thread_num)(void);
    int (*num_threads)(void);
    int (*cancellation)(void);
    void (*barrier)(void);
} library_t;

typedef struct team {
    void* reductions; /* GOMP_parallel_reductions reads the first word of the data */
    body_t* body;
    void* data;
    library_t library;
    region_t region;
    luge_name_t closing_barrier;
} team_t;

/* A process may have several copies of libgomp, as Python's packages bring their own. */
static library_t library_of(const gomp_call_t* call) {
    static __thread library_t latest;
    if (latest.reached_by != call->original) {
        latest =
            (library_t){call->original, luge_adapter_symbol("omp_get_thread_num"),
                        luge_adapter_symbol("omp_get_num_threads"),
                        luge_adapter_symbol("omp_get_cancellation"), luge_adapter_symbol("GOMP_barrier")};
    }
    return latest;
}

/* The barrier that ends a region lies inside libgomp, and a worker goes from there to its idle wait unseen.
 * So the threads wait at an extra barrier just before it. A cancelled team could not do so. */
static void run_share(void* argument) {
    const team_t* team = argument;
    const luge_name_t outer_work = self.work;
    const void* const outer_address = self.work_address;
    const unsigned outer_depth = self.depth;
    self.work = 0;
    start_share(&team->region, team->library.thread_num(), team->library.num_threads());
    run_body(team->body, team->data);
    stop_work();
    if (!team->library.cancellation()) {
        luge_adapter_use(team->closing_barrier, LUGE_START);
        self.is_closing = true;
        team->library.barrier();
        self.is_closing = false;
        luge_adapter_use(team->closing_barrier, LUGE_STOP);
    }
    luge_adapter_use(team->region.share, LUGE_STOP);
    self.work = outer_work;
    self.work_address = outer_address;
    self.depth = outer_depth;
}

static uint64_t run_region(gomp_call_t* call, bool has_reductions) {
    team_t team = {
        .body = (body_t*)call->words[0], .data = (void*)call->words[1], .library = library_of(call)};
    const library_t* library = &team.library;
    if (library->thread_num && library->num_threads && library->cancellation && library->barrier)
        team.region = start_region(PARALLEL, team.body, call->stack);
    if (team.region.name == 0) return pass_on(call);
    team.closing_barrier = construct_name(IMPLICIT_BARRIER, team.body);
    if (has_reductions) team.reductions = *(void**)team.data;
    call->words[0] = (uintptr_t)run_share;
    call->words[1] = (uintptr_t)&team;
    const uint64_t result = pass_on(call);
    write_call(team.region.name, LUGE_STOP, call->stack);
    return result;
}

/* NOLINTEND(performance-no-int-to-ptr) */

GOMP_WRAPPER(GOMP_parallel, run_region(call, false))
GOMP_WRAPPER(GOMP_parallel_reductions, run_region(call, true))
GOMP_WRAPPER(GOMP_parallel_sections, run_region(call, false))
GOMP_WRAPPER(GOMP_parallel_loop_static, run_region(call, false))
GOMP_WRAPPER(GOMP_parallel_loop_dynamic, run_region(call, false))
GOMP_WRAPPER(GOMP_parallel_loop_guided, run_region(call, false))
GOMP_WRAPPER(GOMP_parallel_loop_runtime, run_region(call, false))
GOMP_WRAPPER(GOMP_parallel_loop_nonmonotonic_dynamic, run_region(call, false))
GOMP_WRAPPER(GOMP_parallel_loop_nonmonotonic_guided, run_region(call, false))
GOMP_WRAPPER(GOMP_parallel_loop_nonmonotonic_runtime, run_region(call, false))
GOMP_WRAPPER(GOMP_parallel_loop_maybe_nonmonotonic_runtime, run_region(call, false))
