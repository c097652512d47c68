#include "adapters/opencl/pending.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "adapters/inner_calls.h"
#include "adapters/opencl/commands.h"
#include "adapters/table.h"

typedef struct pending {
    TAILQ_ENTRY(pending) in_queue;
    queue_t* queue;
    cl_event event;
    command_t command;
} pending_t;

static table_t pending_by_event;
static LIST_HEAD(, queue) busy_queues;

/* One thread at a time has the turn to report and to let go. Others leave word for it. */
static pthread_mutex_t turn = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static atomic_bool has_news;

static bool read_time(cl_event event, cl_profiling_info which, cl_ulong* time) {
    return cl.GetEventProfilingInfo(event, which, sizeof *time, time, NULL) == CL_SUCCESS;
}

/* If there are no times, the recorder counts the launch as lost. */
static void report_times(const pending_t* pending) {
    cl_ulong queued = 0, start = 0, end = 0;
    if (!read_time(pending->event, CL_PROFILING_COMMAND_QUEUED, &queued) ||
        !read_time(pending->event, CL_PROFILING_COMMAND_START, &start) ||
        !read_time(pending->event, CL_PROFILING_COMMAND_END, &end) || end < start)
        return;
    /* The device's clock has any origin. But the command was queued during its call, and has ended by now. */
    const command_t* command = &pending->command;
    luge_clock_offset_t* offset = &command->device->offset;
    luge_bound_offset(offset, command->called - queued, command->returned - queued);
    luge_bound_offset(offset, INT64_MIN, luge_device_clock() - end);

    /* A change of the offset must not make commands overlap. */
    queue_t* queue = pending->queue;
    uint64_t host_start = start + offset->ns;
    if (start >= queue->last_device_end && host_start < queue->last_host_end)
        host_start = queue->last_host_end;
    queue->last_device_end = end;
    queue->last_host_end = host_start + (end - start);
    report_command(command, host_start, queue->last_host_end);
}

static bool report_if_over(const pending_t* pending) {
    cl_int status = CL_COMPLETE;
    cl.GetEventInfo(pending->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    if (status == CL_COMPLETE) report_times(pending);
    if (status < CL_COMPLETE) luge_device_cancel(pending->command.correlation);
    return status <= CL_COMPLETE;
}

/* The lock is held on entry and on return. */
static void report_queue(queue_t* queue) {
    for (pending_t* oldest; (oldest = TAILQ_FIRST(&queue->pending)) != NULL;) {
        unlock_state();
        const bool is_over = report_if_over(oldest);
        lock_state();
        if (!is_over) return;
        TAILQ_REMOVE(&queue->pending, oldest, in_queue);
        table_set(&pending_by_event, (uintptr_t)oldest->event, 0);
        unlock_state();
        cl.ReleaseEvent(oldest->event);
        free(oldest);
        lock_state();
    }
}

static void report_all_queues(void) {
    lock_state();
    for (queue_t *queue = LIST_FIRST(&busy_queues), *next; queue != NULL; queue = next) {
        report_queue(queue);
        next = LIST_NEXT(queue, among_busy);
        queue->is_busy = !TAILQ_EMPTY(&queue->pending);
        if (!queue->is_busy) LIST_REMOVE(queue, among_busy);
    }
    unlock_state();
}

/* The driver may run the program's callbacks on the thread that has the turn, and they may wait for this one.
 * So the wait has a limit. */
static bool await_turn(void) {
    if (pthread_mutex_trylock(&turn) == 0) return true;
    struct timespec limit;
    clock_gettime(CLOCK_MONOTONIC, &limit);
    limit.tv_sec++;
    return pthread_mutex_clocklock(&turn, CLOCK_MONOTONIC, &limit) == 0;
}

static void use_turn(void) {
    do {
        while (atomic_exchange(&has_news, false)) report_all_queues();
        pthread_mutex_unlock(&turn);
    } while (has_news && pthread_mutex_trylock(&turn) == 0);
}

static void catch_up(void) {
    has_news = true;
    if (await_turn()) use_turn();
}

/* On a queue that runs out of order, a command need not wait for older ones. */
static void note_over(cl_event event) {
    lock_state();
    pending_t* pending = (pending_t*)table_get(&pending_by_event, (uintptr_t)event);
    if (pending != NULL && !pending->queue->is_in_order) {
        TAILQ_REMOVE(&pending->queue->pending, pending, in_queue);
        TAILQ_INSERT_HEAD(&pending->queue->pending, pending, in_queue);
    }
    unlock_state();
}

static void CL_CALLBACK on_over(cl_event event, cl_int status, void* unused) {
    (void)status, (void)unused;
    inner_calls_t kept;
    begin_inner_calls(&kept);
    note_over(event);
    has_news = true;
    if (pthread_mutex_trylock(&turn) == 0) use_turn();
    end_inner_calls(&kept);
}

/* Takes over a reference to the event, if it succeeds. */
static bool add_pending(queue_t* queue, cl_event event, const command_t* command) {
    pending_t* pending = malloc(sizeof *pending);
    if (pending == NULL) return false;
    *pending = (pending_t){.queue = queue, .event = event, .command = *command};
    lock_state();
    const bool is_added = table_set(&pending_by_event, (uintptr_t)event, (uintptr_t)pending);
    if (is_added) {
        TAILQ_INSERT_TAIL(&queue->pending, pending, in_queue);
        if (!queue->is_busy) LIST_INSERT_HEAD(&busy_queues, queue, among_busy);
        queue->is_busy = true;
    }
    unlock_state();
    if (!is_added) free(pending);
    return is_added;
}

static void follow(call_t* call, cl_event event, command_t* command) {
    queue_t* queue = queue_of((cl_command_queue)word_of(call, 'q'));
    if (queue == NULL) return;
    command->queue = queue->number;
    command->device = queue->device;
    describe_command(call, command);
    cl.RetainEvent(event);
    if (!add_pending(queue, event, command))
        cl.ReleaseEvent(event);
    else if ((cl_bool)word_of(call, 'b'))
        note_over(event);
    else
        cl.SetEventCallback(event, CL_COMPLETE, on_over, NULL);
}

void enqueue(call_t* call) {
    if (call->correlation == 0) {
        pass_on(call);
    } else {
        cl_event own = NULL;
        uint64_t* event = find_word(call, 'e');
        if (*event == 0) *event = (uintptr_t)&own;
        command_t command = {.function = call->function, .correlation = call->correlation};
        luge_device_launch(call->correlation);
        command.called = luge_device_clock();
        pass_on(call);
        command.returned = luge_device_clock();
        if (call->error != CL_SUCCESS) {
            luge_device_cancel(call->correlation);
            return;
        }
        if (*(cl_event*)*event != NULL) follow(call, *(cl_event*)*event, &command);
        if (own != NULL) cl.ReleaseEvent(own);
    }
    if ((cl_bool)word_of(call, 'b')) catch_up();
}

void await_commands(call_t* call) {
    pass_on(call);
    catch_up();
}

void await_events(call_t* call) {
    pass_on(call);
    const cl_event* events = (const cl_event*)word_of(call, 'H');
    for (cl_uint count = call->error == CL_SUCCESS ? word_of(call, 'c') : 0; count > 0; count--)
        note_over(events[count - 1]);
    catch_up();
}

static void get_reference_count(call_t* call, cl_event event, cl_uint* count) {
    const bool has_turn = await_turn();
    pass_on(call);
    lock_state();
    if (call->error == CL_SUCCESS && table_get(&pending_by_event, (uintptr_t)event) != 0) --*count;
    unlock_state();
    if (has_turn) use_turn();
}

void get_event_info(call_t* call) {
    cl_event event = (cl_event)word_of(call, 'h');
    const cl_event_info asked = word_of(call, 'a');
    void* value = (void*)word_of(call, 'v');
    if (value != NULL && asked == CL_EVENT_REFERENCE_COUNT) {
        get_reference_count(call, event, value);
        return;
    }
    pass_on(call);
    if (value != NULL && asked == CL_EVENT_COMMAND_EXECUTION_STATUS && call->error == CL_SUCCESS &&
        *(const cl_int*)value <= CL_COMPLETE) {
        note_over(event);
        catch_up();
    }
}

typedef struct callback {
    void(CL_CALLBACK* function)(cl_event, cl_int, void*);
    void* data;
} callback_t;

/* The driver may call back inside one of its functions, where the program's calls would pass their wrappers
 * by, and see the profiling. */
static void CL_CALLBACK call_program_back(cl_event event, cl_int status, void* data) {
    const callback_t callback = *(const callback_t*)data;
    free(data);
    if (status <= CL_COMPLETE) on_over(event, status, NULL);
    const luge_wrapped_t outer = luge_adapter_wrapped;
    luge_adapter_wrapped.outermost = 0;
    callback.function(event, status, callback.data);
    luge_adapter_wrapped = outer;
}

void set_event_callback(call_t* call) {
    uint64_t* function = find_word(call, 'f');
    uint64_t* data = find_word(call, 'v');
    callback_t* callback = *function != 0 ? malloc(sizeof *callback) : NULL;
    if (callback != NULL) {
        *callback = (callback_t){(__typeof__(callback->function))*function, (void*)*data};
        *function = (uintptr_t)call_program_back;
        *data = (uintptr_t)callback;
    }
    pass_on(call);
    if (call->error != CL_SUCCESS) free(callback);
}
