/* Gives a thread of `threading` its name in the trace. */
#ifndef LUGE_ADAPTERS_PYTHON_THREADS_H
#define LUGE_ADAPTERS_PYTHON_THREADS_H

#include "adapters/python/interpreter.h"

/* `starter` is the thread's frame of Thread._bootstrap_inner. */
void name_thread(frame_t* starter);

#endif
