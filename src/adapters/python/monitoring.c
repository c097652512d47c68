/* sys.monitoring has six numbers for tools. Luge takes a free one, and moves on if the program asks for it.
 */
#include "adapters/python/monitoring.h"

#include "adapters/adapter.h"
#include "adapters/python/frames.h"

enum { NO_TOOL = -1, FAST_CALL = 0x80 };

typedef object_t* vectorcall_t(object_t* self, object_t* const* arguments, size_t count, object_t* keywords);

static object_t* monitoring;
static long own_tool;
static object_t *entering, *leaving, *suspending;
static method_t use_tool_id; /* the interpreter's */

/* ---- Callbacks ---- */

static object_t* on_enter(object_t* self, object_t* const* arguments, size_t count, object_t* keywords) {
    (void)self, (void)arguments, (void)count, (void)keywords;
    enter_frame(current_frame());
    return python.none; /* which is immortal */
}

static object_t* on_leave(object_t* self, object_t* const* arguments, size_t count, object_t* keywords) {
    (void)self, (void)arguments, (void)count, (void)keywords;
    leave_frame(current_frame(), false);
    return python.none;
}

static object_t* on_yield(object_t* self, object_t* const* arguments, size_t count, object_t* keywords) {
    (void)self, (void)arguments, (void)count, (void)keywords;
    leave_frame(current_frame(), true);
    return python.none;
}

static object_t* do_nothing(object_t* self, object_t* const* arguments, ssize_t count) {
    (void)self, (void)arguments, (void)count;
    return python.none;
}

/* A builtin's usual way in counts towards the limit of recursion, so the callback replaces it. */
static object_t* make_callback(vectorcall_t* function) {
    static method_t method = {"luge", do_nothing, FAST_CALL};
    object_t* callback = python.PyCFunction_NewEx(&method, NULL, NULL);
    if (callback != NULL) FIELD(vectorcall_t*, callback, BUILTIN_VECTORCALL) = function;
    return callback;
}

/* ---- The tool ---- */

static bool succeeded(object_t* result) {
    if (result == NULL) python.PyErr_Clear();
    python.Py_DecRef(result);
    return result != NULL;
}

/* The bits differ between versions. */
static long event_bit(const char* name) {
    object_t* events = python.PyObject_GetAttrString(monitoring, "events");
    object_t* number = events != NULL ? python.PyObject_GetAttrString(events, name) : NULL;
    const long bit = number != NULL ? python.PyLong_AsLong(number) : 0;
    python.Py_DecRef(events);
    return succeeded(number) ? bit : 0;
}

static bool subscribe(long tool, bool is_wanted) {
    const struct {
        const char* name;
        object_t* callback;
    } events[] = {{"PY_START", entering}, {"PY_RESUME", entering},  {"PY_THROW", entering},
                  {"PY_RETURN", leaving}, {"PY_YIELD", suspending}, {"PY_UNWIND", leaving}};
    long bits = 0;
    for (size_t index = 0; index < sizeof events / sizeof *events; index++) {
        const long bit = event_bit(events[index].name);
        object_t* callback = is_wanted ? events[index].callback : python.none;
        if (!succeeded(
                python.PyObject_CallMethod(monitoring, "register_callback", "llO", tool, bit, callback)))
            return false;
        bits |= bit;
    }
    return succeeded(python.PyObject_CallMethod(monitoring, "set_events", "ll", tool, is_wanted ? bits : 0));
}

/* The ids that Python sets aside for optimisers, profilers, coverage and debuggers come last. */
static bool take_tool(long unwanted) {
    static const long tools[] = {4, 3, 5, 2, 1, 0};
    for (size_t index = 0; index < sizeof tools / sizeof *tools; index++) {
        if (tools[index] == unwanted ||
            !succeeded(python.PyObject_CallMethod(monitoring, "use_tool_id", "ls", tools[index], "luge")))
            continue;
        own_tool = tools[index];
        return subscribe(own_tool, true);
    }
    return false;
}

static void give_way(void) {
    const long tool = own_tool;
    own_tool = NO_TOOL;
    subscribe(tool, false);
    succeeded(python.PyObject_CallMethod(monitoring, "free_tool_id", "l", tool));
    if (!take_tool(tool))
        luge_adapter_gap("Python calls are missing, since the program uses all tools of sys.monitoring", 0);
}

static object_t* on_use_tool_id(object_t* self, object_t* const* arguments, ssize_t count) {
    const long tool = count > 0 ? python.PyLong_AsLong(arguments[0]) : NO_TOOL;
    if (tool == NO_TOOL)
        python.PyErr_Clear();
    else if (tool == own_tool)
        give_way();
    return use_tool_id.function(self, arguments, count);
}

static void hook_use_tool_id(void) {
    static method_t hooked;
    object_t* builtin = python.PyObject_GetAttrString(monitoring, "use_tool_id");
    if (builtin != NULL && FIELD(method_t*, builtin, BUILTIN_METHOD)->flags == FAST_CALL) {
        hooked = use_tool_id = *FIELD(method_t*, builtin, BUILTIN_METHOD);
        hooked.function = on_use_tool_id;
        FIELD(method_t*, builtin, BUILTIN_METHOD) = &hooked;
    }
    succeeded(builtin);
}

bool start_monitoring(void) {
    own_tool = NO_TOOL;
    monitoring = python.PySys_GetObject("monitoring");
    python.Py_IncRef(monitoring);
    entering = make_callback(on_enter);
    leaving = make_callback(on_leave);
    suspending = make_callback(on_yield);
    python.PyErr_Clear();
    if (monitoring == NULL || entering == NULL || leaving == NULL || suspending == NULL ||
        !take_tool(NO_TOOL))
        return false;
    hook_use_tool_id();
    return true;
}
