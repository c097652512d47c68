/* Hears of calls on Python 3.11, as each thread's profile function. */
#ifndef LUGE_ADAPTERS_PYTHON_PROFILE_H
#define LUGE_ADAPTERS_PYTHON_PROFILE_H

#include "adapters/python/interpreter.h"

/* Goes in front of whatever profile function the thread has, unless it is there already. */
void profile_thread(thread_t* thread);

bool has_only_own_profiler(thread_t* thread);

#endif
