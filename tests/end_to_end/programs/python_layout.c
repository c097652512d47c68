/* Compares the adapter's offsets with an interpreter's own headers. */
#define Py_BUILD_CORE
#include <Python.h>
#include <stddef.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif
#include <internal/pycore_frame.h>

#include "adapters/python/layout.h"

#define CHECK(offset, type, field) \
    if ((offset) != offsetof(type, field)) printf("%s is at %zu\n", #field, offsetof(type, field))

int main(void) {
    const layout_t layout = layouts[PY_MINOR_VERSION - OLDEST_MINOR];
    CHECK(THREAD_INTERPRETER, PyThreadState, interp);
    CHECK(CODE_FLAGS, PyCodeObject, co_flags);
    CHECK(CODE_FILE, PyCodeObject, co_filename);
    CHECK(CODE_QUALIFIED_NAME, PyCodeObject, co_qualname);
    CHECK(layout.code_first_line, PyCodeObject, co_firstlineno);
    CHECK(BUILTIN_METHOD, PyCFunctionObject, m_ml);
    CHECK(BUILTIN_VECTORCALL, PyCFunctionObject, vectorcall);
    CHECK(layout.frame_previous, _PyInterpreterFrame, previous);
    CHECK(layout.frame_globals, _PyInterpreterFrame, f_globals);
    CHECK(layout.frame_owner, _PyInterpreterFrame, owner);
#if PY_MINOR_VERSION == 11
    CHECK(THREAD_PROFILE_FUNCTION, PyThreadState, c_profilefunc);
    CHECK(FRAME_OBJECT_FRAME, PyFrameObject, f_frame);
    CHECK(offsetof(PyCoroObject, cr_iframe) + GENERATOR_STATE, PyCoroObject, cr_frame_state);
#endif
#if PY_MINOR_VERSION <= 12
    CHECK(layout.thread_c_frame, PyThreadState, cframe);
    CHECK(layout.current_frame, _PyCFrame, current_frame);
    CHECK(layout.frame_code, _PyInterpreterFrame, f_code);
#else
    CHECK(layout.current_frame, PyThreadState, current_frame);
    CHECK(layout.frame_code, _PyInterpreterFrame, f_executable);
#endif
    CHECK(STRING_HASH, PyASCIIObject, hash);
    return (int)FRAME_OWNED_BY_FRAME_OBJECT != OWNED_BY_OBJECT || Py_tp_hash != HASH_SLOT;
}
