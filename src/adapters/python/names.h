/* The names of Python's functions. */
#ifndef LUGE_ADAPTERS_PYTHON_NAMES_H
#define LUGE_ADAPTERS_PYTHON_NAMES_H

#include "adapters/adapter.h"
#include "adapters/python/interpreter.h"

/* No exception may be pending. */
luge_name_t name_of(frame_t* frame);

#endif
