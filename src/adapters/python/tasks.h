/* Records each task of an event loop as a range, with the coroutines in which it was suspended inside it. */
#ifndef LUGE_ADAPTERS_PYTHON_TASKS_H
#define LUGE_ADAPTERS_PYTHON_TASKS_H

#include "adapters/python/interpreter.h"

enum { IS_GENERATOR = 0x20, IS_COROUTINE = 0x80, IS_ASYNC_GENERATOR = 0x200 };

static inline bool is_coroutine(frame_t* frame) {
    return (FIELD(int, code_of(frame), CODE_FLAGS) & IS_COROUTINE) != 0;
}

/* Both take the frame of a coroutine. */
void enter_coroutine(frame_t* frame);
void leave_coroutine(frame_t* frame, bool is_suspended);

#endif
