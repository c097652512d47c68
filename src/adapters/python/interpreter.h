/* The process's CPython: its functions, and the fields of its structures. All of it needs the GIL. */
#ifndef LUGE_ADAPTERS_PYTHON_INTERPRETER_H
#define LUGE_ADAPTERS_PYTHON_INTERPRETER_H

#include <stdbool.h>
#include <sys/types.h>

#include "adapters/python/layout.h"

typedef struct object object_t;           /* a PyObject */
typedef struct thread thread_t;           /* a PyThreadState */
typedef struct frame frame_t;             /* a _PyInterpreterFrame */
typedef struct interpreter interpreter_t; /* a PyInterpreterState */

/* A PyMethodDef of METH_FASTCALL. */
typedef struct method {
    const char* name;
    object_t* (*function)(object_t* self, object_t* const* arguments, ssize_t count);
    int flags;
    const char* documentation;
} method_t;

/* clang-format off */
#define PYTHON_FUNCTIONS(X) \
    X(int, Py_AtExit, (void (*)(void))) \
    X(void, Py_DecRef, (object_t*)) \
    X(void, Py_IncRef, (object_t*)) \
    X(char*, PyBytes_AsString, (object_t*)) \
    X(object_t*, PyCFunction_NewEx, (method_t*, object_t*, object_t*)) \
    X(object_t*, PyDict_GetItem, (object_t*, object_t*)) \
    X(object_t*, PyDict_GetItemString, (object_t*, const char*)) \
    X(void, PyErr_Clear, (void)) \
    X(interpreter_t*, PyInterpreterState_Main, (void)) \
    X(long, PyLong_AsLong, (object_t*)) \
    X(object_t*, PyLong_FromUnsignedLong, (unsigned long)) \
    X(object_t*, PyObject_CallMethod, (object_t*, const char*, const char*, ...)) \
    X(object_t*, PyObject_GetAttrString, (object_t*, const char*)) \
    X(object_t*, PySys_GetObject, (const char*)) \
    X(void, PyThreadState_EnterTracing, (thread_t*)) \
    X(thread_t*, PyThreadState_Get, (void)) \
    X(void, PyThreadState_LeaveTracing, (thread_t*)) \
    X(void*, PyType_GetSlot, (object_t*, int)) \
    X(object_t*, PyUnicode_AsEncodedString, (object_t*, const char*, const char*))
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member */
#define PYTHON_MEMBER(result, name, parameters) result(*name) parameters;

typedef struct python {
    layout_t layout;
    unsigned minor;
    object_t* none;
    ssize_t (*hash_string)(object_t*); /* str's own, which no subclass overrides */
    PYTHON_FUNCTIONS(PYTHON_MEMBER)
} python_t;

extern python_t python __attribute__((visibility("hidden")));

/* Fills `python` from the module whose call has just reached a wrapper. False if it lacks anything. */
bool find_python(void);

#define FIELD(type, structure, offset) (*(type*)((char*)(structure) + (offset)))

static inline frame_t* current_frame(void) {
    void* holder = python.PyThreadState_Get();
    if (python.layout.thread_c_frame != 0) holder = FIELD(void*, holder, python.layout.thread_c_frame);
    return FIELD(frame_t*, holder, python.layout.current_frame);
}

static inline frame_t* caller_of(frame_t* frame) {
    return FIELD(frame_t*, frame, python.layout.frame_previous);
}

static inline bool is_shim(frame_t* frame) {
    return FIELD(uint8_t, frame, python.layout.frame_owner) >= FIRST_SHIM_OWNER;
}

/* Python 3.14 keeps a tag in the lowest bit. */
static inline object_t* code_of(frame_t* frame) {
    char* tagged = FIELD(char*, frame, python.layout.frame_code);
    return (object_t*)(tagged - ((uintptr_t)tagged & 1));
}

#endif
