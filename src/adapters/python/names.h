/* The names of Python's functions. */
#ifndef LUGE_ADAPTERS_PYTHON_NAMES_H
#define LUGE_ADAPTERS_PYTHON_NAMES_H

#include "adapters/adapter.h"
#include "adapters/python/interpreter.h"

/* No exception may be pending. */
luge_name_t name_of(frame_t* frame);
/* `task handle` or `await fetch`, for a coroutine's frame. */
luge_name_t async_name_of(frame_t* frame, luge_meaning_t meaning);
/* Null unless it is a string. */
object_t* encoded(object_t* string);

/* Of `threading`'s function that runs a thread's work, once it has been called. */
extern luge_name_t thread_starter __attribute__((visibility("hidden")));

#endif
