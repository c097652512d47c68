/* The OMPT tool, for LLVM's libomp. The runtime loads it through OMP_TOOL_LIBRARIES. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <unistd.h>

#include LUGE_OMP_TOOLS_H
#include "adapters/openmp/scopes.h"
#include "adapters/wrapper.h"

/* ---- Addresses of constructs ---- */

typedef struct extent {
    uintptr_t start;
    size_t size;
} extent_t;

static extent_t runtime;
/* These functions of libomp report a begin whose end may never come, in a way that only the callback's caller
 * tells apart. */
static extent_t test_lock, test_nest_lock, gcc_single;

static bool lies_in(extent_t extent, const void* address) {
    return (uintptr_t)address - extent.start < extent.size;
}

static extent_t function_extent(void* library, const char* name) {
    Dl_info info;
    const ElfW(Sym)* symbol = NULL;
    void* function = dlsym(library, name);
    if (function == NULL) dlerror(); /* or the program would find it */
    if (function == NULL || !dladdr1(function, &info, (void**)&symbol, RTLD_DL_SYMENT) || symbol == NULL)
        return (extent_t){0};
    return (extent_t){(uintptr_t)function, symbol->st_size};
}

static void survey_runtime(void* its_code) {
    struct dl_find_object found;
    if (_dl_find_object(its_code, &found) != 0 || found.dlfo_link_map->l_name[0] == 0) return;
    runtime.start = (uintptr_t)found.dlfo_map_start;
    runtime.size = (uintptr_t)found.dlfo_map_end - runtime.start;
    void* library = dlopen(found.dlfo_link_map->l_name, RTLD_LAZY | RTLD_NOLOAD);
    if (library == NULL) return;
    test_lock = function_extent(library, "__kmpc_test_lock");
    test_nest_lock = function_extent(library, "__kmpc_test_nest_lock");
    gcc_single = function_extent(library, "GOMP_single_start");
    dlclose(library);
}

/* Where the runtime gives no address of the program's, as after a tail call, the region stands in. */
static const void* address_of(const void* code) {
    if (code != NULL && !lies_in(runtime, code)) return call_before(code);
    return top_scope() != NULL ? top_scope()->address : NULL;
}

static void close_top(scope_sort_t sort) {
    if (top_scope() != NULL && top_scope()->sort == sort) close_scope(top_scope());
}

/* ---- Regions ---- */

/* The stack pointer at the entry of the runtime, if its frame has the return address where x86-64 puts it. */
static uint64_t entry_stack(const ompt_frame_t* frame, const void* code) {
    const uintptr_t most_runtime_frames = 16 << 10;
    const void* const* entry = frame != NULL ? frame->enter_frame.ptr : NULL;
    if ((uintptr_t)entry - (uintptr_t)__builtin_frame_address(0) > most_runtime_frames) return 0;
    return entry != NULL && entry[1] == code ? (uintptr_t)&entry[1] : 0;
}

static void on_parallel_begin(ompt_data_t* task, const ompt_frame_t* frame, ompt_data_t* parallel,
                              unsigned requested, int flags, const void* code) {
    (void)task, (void)requested;
    const scope_t* around = top_scope();
    /* libomp starts each team of a league with a region that the program does not have. */
    const bool is_hidden = code == NULL && around != NULL && around->sort == IN_SHARE && around->is_of_league;
    const void* address = address_of(code);
    scope_t* scope = parallel->ptr = push_scope(IN_REGION);
    if (scope == NULL) return;
    scope->address = address;
    if (is_hidden) return;
    scope->is_league = (flags & ompt_parallel_league) != 0;
    scope->stack = entry_stack(frame, code);
    scope->region = start_region(scope->is_league ? TEAMS : PARALLEL, address, scope->stack);
    scope->name = scope->region.name;
}

static void on_parallel_end(ompt_data_t* parallel, ompt_data_t* task, int flags, const void* code) {
    (void)parallel, (void)task, (void)flags, (void)code;
    close_scope(find_scope(IN_REGION));
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t* parallel, ompt_data_t* task,
                             unsigned threads, unsigned index, int flags) {
    (void)task, (void)flags;
    if (endpoint == ompt_scope_end) {
        close_scope(find_scope(IN_SHARE));
        return;
    }
    const scope_t* region = parallel != NULL ? parallel->ptr : NULL;
    scope_t* scope = region != NULL ? push_scope(IN_SHARE) : NULL;
    if (scope == NULL) return;
    scope->name = region->region.share;
    scope->address = region->address;
    scope->is_worker = index != 0;
    scope->is_of_league = region->is_league;
    start_share(&region->region, index, threads);
}

/* ---- Work-sharing ---- */

static construct_t work_construct(ompt_work_t work) {
    switch (work) {
        case ompt_work_sections:
            return SECTIONS;
        case ompt_work_single_executor:
            return SINGLE;
        case ompt_work_workshare:
            return WORKSHARE;
        case ompt_work_distribute:
            return DISTRIBUTE;
        case ompt_work_taskloop:
            return TASKLOOP;
        case ompt_work_scope:
            return SCOPE;
        default:
            return LOOP;
    }
}

/* OpenMP 5.2 adds a value for each schedule. */
static bool is_loop(ompt_work_t work) { return work == ompt_work_loop || work > ompt_work_scope; }

/* For gcc's combined constructs, the runtime begins the loop before it calls the body, in which it ends. */
static bool is_begun_outside_body(const void* code) {
    const scope_t* share = top_scope();
    return share != NULL && share->sort == IN_SHARE &&
           (code == NULL || lies_in(runtime, code) || call_before(code) == share->address);
}

static void on_work(ompt_work_t work, ompt_scope_endpoint_t endpoint, ompt_data_t* parallel,
                    ompt_data_t* task, uint64_t count, const void* code) {
    (void)parallel, (void)task, (void)count;
    if (work == ompt_work_single_other || lies_in(gcc_single, __builtin_return_address(0))) return;
    if (endpoint == ompt_scope_end)
        close_top(IN_WORK);
    else if (is_loop(work) && is_begun_outside_body(code))
        open_scope(IN_WORK, 0);
    else
        open_scope(IN_WORK, construct_name(work_construct(work), address_of(code)));
}

static void on_masked(ompt_scope_endpoint_t endpoint, ompt_data_t* parallel, ompt_data_t* task,
                      const void* code) {
    (void)parallel, (void)task;
    if (endpoint == ompt_scope_end)
        close_top(IN_MASKED);
    else
        open_scope(IN_MASKED, construct_name(MASKED, address_of(code)));
}

/* ---- Waits ---- */

/* A kind of OpenMP 5.0, which libomp 14 reports and its header deprecates. */
enum { ANY_IMPLICIT_BARRIER = 2 };

static bool is_implicit_barrier(ompt_sync_region_t kind) {
    return (int)kind == ANY_IMPLICIT_BARRIER || kind >= ompt_sync_region_barrier_implicit_workshare;
}

/* A worker hears of the end of a region's last barrier only when the next region wakes it. So its share ends
 * as it arrives there, and the barrier is no event on its track. */
static bool leaves_region(ompt_sync_region_t kind, const void* code) {
    scope_t* share = find_scope(IN_SHARE);
    const bool is_last = kind >= ompt_sync_region_barrier_implicit_parallel ||
                         ((int)kind == ANY_IMPLICIT_BARRIER && code == NULL);
    if (!is_last || share == NULL || !share->is_worker) return false;
    close_inside(share);
    luge_adapter_use(share->name, LUGE_STOP);
    share->name = 0;
    return true;
}

static void on_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t* parallel,
                    ompt_data_t* task, const void* code) {
    (void)parallel, (void)task;
    if (endpoint == ompt_scope_end) {
        close_scope(find_scope(IN_WAIT));
    } else if (kind == ompt_sync_region_taskwait || kind == ompt_sync_region_taskgroup) {
        construct_t construct = kind == ompt_sync_region_taskwait ? TASKWAIT : TASKGROUP_WAIT;
        open_scope(IN_WAIT, construct_name(construct, address_of(code)));
    } else if (leaves_region(kind, code)) {
        open_scope(IN_WAIT, 0);
    } else {
        /* A cancelled loop has no end of its own. */
        if (is_implicit_barrier(kind)) close_top(IN_WORK);
        open_scope(IN_WAIT,
                   construct_name(is_implicit_barrier(kind) ? IMPLICIT_BARRIER : BARRIER, address_of(code)));
    }
}

static void on_mutex_acquire(ompt_mutex_t kind, unsigned hint, unsigned implementation, ompt_wait_id_t mutex,
                             const void* code) {
    (void)hint, (void)implementation, (void)mutex;
    const void* caller = __builtin_return_address(0);
    if (kind == ompt_mutex_critical || kind == ompt_mutex_ordered) {
        open_scope(IN_LOCK, construct_name(kind == ompt_mutex_critical ? CRITICAL_WAIT : ORDERED_WAIT,
                                           address_of(code)));
    } else if ((kind == ompt_mutex_lock || kind == ompt_mutex_nest_lock) && !lies_in(test_lock, caller) &&
               !lies_in(test_nest_lock, caller)) {
        open_scope(IN_LOCK, construct_name(LOCK_WAIT, address_of(code)));
    }
}

static void on_mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t mutex, const void* code) {
    (void)kind, (void)mutex, (void)code;
    close_top(IN_LOCK);
}

static void on_nest_lock(ompt_scope_endpoint_t endpoint, ompt_wait_id_t mutex, const void* code) {
    (void)endpoint, (void)mutex, (void)code;
    close_top(IN_LOCK);
}

/* OMPT tells of `ordered depend` only once the wait is over, so these three are wrappers. They are reached
 * under another tool too, and then the thread has no scopes. */
LUGE_API void luge_wrap___kmpc_doacross_init(void* place, int thread, int depth, void* bounds) {
    void (*const original)(void*, int, int, void*) = (void*)luge_adapter_wrapped.original;
    scope_t* share = find_scope(IN_SHARE);
    if (share != NULL) share->depth = depth;
    original(place, thread, depth, bounds);
}

LUGE_API void luge_wrap___kmpc_doacross_wait(void* place, int thread, const uint64_t* counters) {
    void (*const original)(void*, int, const uint64_t*) = (void*)luge_adapter_wrapped.original;
    const uint64_t stack = luge_adapter_wrapped.stack;
    const scope_t* share = find_scope(IN_SHARE);
    const luge_name_t name =
        share != NULL ? construct_name(ORDERED_WAIT, address_of(__builtin_return_address(0))) : 0;
    if (name != 0) start_sink(name, stack, counters, share->depth);
    original(place, thread, counters);
    write_call(name, LUGE_STOP, stack);
}

LUGE_API void luge_wrap___kmpc_doacross_post(void* place, int thread, const uint64_t* counters) {
    void (*const original)(void*, int, const uint64_t*) = (void*)luge_adapter_wrapped.original;
    const scope_t* share = find_scope(IN_SHARE);
    if (share != NULL) write_source(counters, share->depth);
    original(place, thread, counters);
}

/* ---- Tasks ---- */

/* What the runtime keeps for us with an explicit task. Any other has 0. */
typedef union task {
    uint64_t value;
    struct {
        uint64_t name : 26;
        uint64_t is_deferred : 1;
        uint64_t has_begun : 1;
        uint64_t number : 36;
    };
} task_t;

static uint64_t process_bits; /* flows are linked across processes */

static void note_process(void) { process_bits = (uint64_t)getpid() << 36; }

/* Threads take numbers in batches, so that they do not contend for the counter. */
static uint64_t next_task_number(void) {
    enum { BATCH = 1024 };
    static uint64_t taken;
    static __thread uint64_t next;
    if (next % BATCH == 0) next = __atomic_fetch_add(&taken, BATCH, __ATOMIC_RELAXED);
    return ++next;
}

static void add_flow(luge_events_t* events, task_t task, const char* step) {
    static luge_name_t name;
    luge_events_add(events,
                    luge_kept_name(&name, LUGE_KIND_OPENMP, LUGE_ROLE_FLOW, OPENMP_GROUP, "omp task queued"),
                    LUGE_INSTANT);
    luge_note_uint(events, "id", process_bits | task.number);
    luge_note_text(events, "step", step);
}

static void on_task_create(ompt_data_t* creator, const ompt_frame_t* frame, ompt_data_t* created, int flags,
                           int has_dependences, const void* code) {
    (void)creator, (void)frame, (void)has_dependences;
    if ((flags & ompt_task_taskwait) != 0) open_scope(IN_WAIT, construct_name(TASKWAIT, address_of(code)));
    if ((flags & ompt_task_explicit) == 0) return;
    const task_t task = {.name = construct_name(TASK, address_of(code)),
                         .is_deferred = (flags & ompt_task_undeferred) == 0,
                         .number = next_task_number()};
    created->value = task.value;
    if (task.name == 0 || !task.is_deferred) return;
    luge_events_t events;
    luge_events_clear(&events, 0);
    add_flow(&events, task, "start");
    luge_adapter_write(&events);
}

static void run_task(ompt_data_t* data, uint64_t suspended) {
    task_t task = {data->value};
    scope_t* scope = push_scope(IN_TASK);
    if (scope == NULL) return;
    scope->task = task.number;
    scope->suspended = suspended;
    scope->name = luge_is_recording(LUGE_KIND_OPENMP) ? task.name : 0;
    if (scope->name == 0 || task.has_begun || !task.is_deferred) {
        luge_adapter_use(scope->name, LUGE_START);
        return;
    }
    task.has_begun = 1;
    data->value = task.value;
    luge_events_t events;
    luge_events_clear(&events, 0);
    luge_events_add(&events, scope->name, LUGE_START);
    add_flow(&events, task, "end");
    luge_adapter_write(&events);
}

static void on_task_schedule(ompt_data_t* prior_data, ompt_task_status_t status, ompt_data_t* next_data) {
    if (status == ompt_taskwait_complete) close_scope(find_scope(IN_WAIT));
    /* An event may be fulfilled on any thread, which goes on with what it was doing. */
    if (prior_data == NULL || next_data == NULL) return;
    const task_t prior = {prior_data->value};
    const task_t next = {next_data->value};
    scope_t* running = find_scope(IN_TASK);
    const bool is_prior = running != NULL && running->task == prior.number;
    if (status != ompt_task_switch && status != ompt_task_yield) {
        if (is_prior) close_scope(running);
    } else if (is_prior && (running->suspended == next.number || prior.number == next.number)) {
        /* An untied task has queued its next part. One that is not deferred runs that at once. */
        if (prior.is_deferred) close_scope(running);
    } else {
        /* The end of an untied task may have been reported to the thread that ran an earlier part. */
        if (running != NULL && !is_prior && running->suspended == prior.number) close_scope(running);
        if (next.number != 0) run_task(next_data, prior.number);
    }
}

/* ---- The tool ---- */

static void on_thread_end(ompt_data_t* thread) {
    (void)thread;
    release_scopes();
}

/* The conditional has the compiler check the callback's type. */
#define CALLBACK(event, type, function) \
    { ompt_callback_##event, (ompt_callback_t)(1 ? (function) : (ompt_callback_##type##_t)0) }

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t* tool) {
    (void)device, (void)tool;
    const struct {
        ompt_callbacks_t event;
        ompt_callback_t function;
    } callbacks[] = {CALLBACK(thread_end, thread_end, on_thread_end),
                     CALLBACK(parallel_begin, parallel_begin, on_parallel_begin),
                     CALLBACK(parallel_end, parallel_end, on_parallel_end),
                     CALLBACK(implicit_task, implicit_task, on_implicit_task),
                     CALLBACK(work, work, on_work),
                     CALLBACK(masked, masked, on_masked),
                     CALLBACK(sync_region_wait, sync_region, on_wait),
                     CALLBACK(mutex_acquire, mutex_acquire, on_mutex_acquire),
                     CALLBACK(mutex_acquired, mutex, on_mutex_acquired),
                     CALLBACK(nest_lock, nest_lock, on_nest_lock),
                     CALLBACK(task_create, task_create, on_task_create),
                     CALLBACK(task_schedule, task_schedule, on_task_schedule)};
    const ompt_set_callback_t set_callback = (ompt_set_callback_t)lookup("ompt_set_callback");
    survey_runtime((void*)lookup);
    note_process();
    pthread_atfork(NULL, NULL, note_process);
    bool has_all = true;
    for (size_t index = 0; index < sizeof callbacks / sizeof *callbacks; index++)
        has_all &= set_callback(callbacks[index].event, callbacks[index].function) == ompt_set_always;
    if (!has_all)
        luge_adapter_gap("the OpenMP runtime does not report all constructs, so some are missing", 0);
    return 1;
}

static void finalize(ompt_data_t* tool) { (void)tool; }

extern void thread_sanitizer(void) __asm__("__tsan_init") __attribute__((weak));

LUGE_API ompt_start_tool_result_t* ompt_start_tool(unsigned version, const char* runtime_version) {
    (void)version, (void)runtime_version;
    static ompt_start_tool_result_t tool = {initialize, finalize};
    if (thread_sanitizer == NULL) return &tool;
    /* Without Archer, which libomp tries next, the sanitizer would report races that are none. */
    luge_adapter_gap(
        "OpenMP events are missing, since ThreadSanitizer needs the runtime's one place for a tool", 0);
    return NULL;
}
