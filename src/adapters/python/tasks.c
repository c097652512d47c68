/* A task is a coroutine that ordinary code resumes. That needs nothing of asyncio's, and holds for any event
 * loop. A coroutine's frame keeps its address for all its life, and so identifies the task. */
#include "adapters/python/tasks.h"

#include "adapters/python/names.h"
#include "adapters/table.h"

enum { MOST_AWAITS = 32 };

/* By a task's frame, the number of calls that are open in its range. The GIL guards it. */
static table_t open_calls;

/* The coroutines that the thread has just suspended, innermost first. */
static __thread luge_name_t suspended[MOST_AWAITS];
static __thread unsigned suspended_count;

static frame_t* task_of(frame_t* frame) {
    for (frame_t* caller = caller_of(frame); caller != NULL; caller = caller_of(caller)) {
        if (is_shim(caller)) continue;
        if ((FIELD(int, code_of(caller), CODE_FLAGS) & (IS_GENERATOR | IS_COROUTINE | IS_ASYNC_GENERATOR)) ==
            0)
            break;
        if (is_coroutine(caller)) frame = caller;
    }
    return frame;
}

static uint64_t range_of(frame_t* task) { return (uintptr_t)task | UINT64_C(1) << 63; }

static void start_call(frame_t* task, luge_name_t name) {
    if (name != 0 && table_set(&open_calls, (uintptr_t)task, table_get(&open_calls, (uintptr_t)task) + 1))
        luge_adapter_range(range_of(task), name);
}

static void end_calls(frame_t* task, uint64_t kept) {
    const uint64_t open = table_get(&open_calls, (uintptr_t)task);
    for (uint64_t count = open; count > kept; count--) luge_adapter_range(range_of(task), 0);
    if (open > kept) table_set(&open_calls, (uintptr_t)task, kept);
}

void enter_coroutine(frame_t* frame) {
    frame_t* task = task_of(frame);
    suspended_count = 0;
    if (table_get(&open_calls, (uintptr_t)task) > 0)
        end_calls(task, 1);
    else if (luge_is_recording(LUGE_KIND_PYTHON))
        start_call(task, async_name_of(task, LUGE_MEANING_ASYNC_TASK));
}

void leave_coroutine(frame_t* frame, bool is_suspended) {
    frame_t* task = task_of(frame);
    if (!is_suspended && frame == task) end_calls(task, 0);
    if (!is_suspended || table_get(&open_calls, (uintptr_t)task) == 0) return;
    /* A task that awaits a future itself is named once more. */
    if ((frame != task || suspended_count == 0) && suspended_count < MOST_AWAITS)
        suspended[suspended_count++] = async_name_of(frame, LUGE_MEANING_AWAIT);
    while (frame == task && suspended_count > 0) start_call(task, suspended[--suspended_count]);
}
