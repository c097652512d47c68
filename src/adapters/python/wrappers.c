/* The ways into the adapter. All Python code is reached from C through _PyEval_EvalFrameDefault, so its
 * wrapper sees each interpreter and each thread before their first call, whoever has started them. */
#include "adapters/adapter.h"
#include "adapters/python/monitoring.h"
#include "adapters/python/profile.h"

static enum { UNMET, PROFILED, MONITORED, REFUSED } state;
static interpreter_t* main_interpreter;
static void (*followed_loop)(void); /* a process may load a second libpython, with another layout */

/* A program may finalise Python and start it again. */
static void forget_interpreter(void) { state = UNMET; }

__attribute__((noinline)) static void start(void) {
    state = REFUSED; /* for any Python code that starting runs */
    followed_loop = luge_adapter_wrapped.original;
    if (find_python() && python.Py_AtExit(forget_interpreter) == 0) {
        main_interpreter = python.PyInterpreterState_Main();
        state = python.minor == 11 ? PROFILED : start_monitoring() ? MONITORED : REFUSED;
    }
    if (state == REFUSED)
        luge_adapter_gap("Python calls are missing, since the interpreter has no place for Luge's adapter",
                         0);
}

/* From 3.12 on, a subinterpreter has its own monitoring, and may have its own GIL. */
__attribute__((noinline)) static void note_other_interpreter(void) {
    static bool is_noted;
    if (!__atomic_exchange_n(&is_noted, true, __ATOMIC_RELAXED))
        luge_adapter_gap("the calls in all Python interpreters but a process's first are missing", 0);
}

static int is_followed(void* thread) {
    if (state == PROFILED) return has_only_own_profiler(thread);
    return state == MONITORED && FIELD(interpreter_t*, thread, THREAD_INTERPRETER) == main_interpreter;
}

/* Of the call that has just reached a wrapper. */
static bool is_profiled(void) {
    return state == PROFILED && luge_adapter_symbol("_Py_NoneStruct") == python.none;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are Python's */

/* It ends in a tail call, so recursion takes no more of the stack than it does untraced. */
LUGE_API object_t* luge_wrap__PyEval_EvalFrameDefault(thread_t* thread, frame_t* frame, int has_exception) {
    __typeof__(luge_wrap__PyEval_EvalFrameDefault)* original = (void*)luge_adapter_wrapped.original;
    if (state == UNMET && !has_exception) start();
    if (state == PROFILED || state == MONITORED) {
        const bool is_own = (void*)original == (void*)followed_loop;
        luge_adapter_wrapped.may_pass = is_followed;
        luge_adapter_wrapped.passed = followed_loop;
        if (is_own && state == PROFILED)
            profile_thread(thread);
        else if (!is_own || !is_followed(thread))
            note_other_interpreter();
    }
    return original(thread, frame, has_exception);
}

LUGE_API int luge_wrap__PyEval_SetProfile(thread_t* thread, void* function, object_t* own) {
    __typeof__(luge_wrap__PyEval_SetProfile)* original = (void*)luge_adapter_wrapped.original;
    const bool was_profiled = is_profiled();
    const int result = original(thread, function, own);
    if (was_profiled) profile_thread(thread);
    return result;
}

/* NOLINTEND(bugprone-reserved-identifier) */

/* The compiler may have inlined CPython's _PyEval_SetProfile into this function. */
LUGE_API void luge_wrap_PyEval_SetProfile(void* function, object_t* own) {
    __typeof__(luge_wrap_PyEval_SetProfile)* original = (void*)luge_adapter_wrapped.original;
    const bool was_profiled = is_profiled();
    original(function, own);
    if (was_profiled) profile_thread(python.PyThreadState_Get());
}
