/* The functions of the program's OpenCL library that the adapter calls itself, and the lock of its state. */
#ifndef LUGE_ADAPTERS_OPENCL_LIBRARY_H
#define LUGE_ADAPTERS_OPENCL_LIBRARY_H

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

/* clang-format off */
#define LIBRARY_FUNCTIONS(X) \
    X(GetCommandQueueInfo) X(GetDeviceInfo) X(GetEventInfo) X(GetEventProfilingInfo) X(GetImageInfo) \
    X(GetKernelInfo) X(ReleaseEvent) X(RetainEvent) X(SetEventCallback)
/* clang-format on */

extern struct library {
#define X(name) __typeof__(cl##name)*(name);
    LIBRARY_FUNCTIONS(X)
#undef X
} cl;

/* A driver may run a callback inside any of its functions, so none is called under this lock. */
void lock_state(void);
void unlock_state(void);

/* Returns null for an unknown error. */
const char* error_name(cl_int error);

#endif
