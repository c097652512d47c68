/* Where CPython keeps the fields that the adapter reads, so that one build serves all versions without their
 * headers. A version's layout is frozen from its first release candidate. The tests compare these with the
 * headers of every interpreter that they run. */
#ifndef LUGE_ADAPTERS_PYTHON_LAYOUT_H
#define LUGE_ADAPTERS_PYTHON_LAYOUT_H

#include <stdint.h>

/* The same in every version that uses them. */
enum {
    THREAD_INTERPRETER = 16,
    THREAD_PROFILE_FUNCTION = 64, /* 3.11 */
    FRAME_OBJECT_FRAME = 24,      /* 3.11 */
    GENERATOR_STATE = -5,         /* 3.11: from its frame */
    GENERATOR_SUSPENDED = -1,
    CODE_FLAGS = 48,
    CODE_FILE = 112,
    CODE_QUALIFIED_NAME = 128,
    BUILTIN_METHOD = 16,
    BUILTIN_VECTORCALL = 48,
    STRING_HASH = 24, /* -1 until it is first needed */
    HASH_SLOT = 59,
    OWNED_BY_OBJECT = 2,
    FIRST_SHIM_OWNER = 3, /* from here on, a frame is the interpreter's own */
};

typedef struct layout {
    uint8_t thread_c_frame; /* or 0, where the thread itself has the current frame */
    uint8_t current_frame;
    uint8_t frame_code;
    uint8_t frame_previous;
    uint8_t frame_globals;
    uint8_t frame_owner;
    uint8_t code_first_line;
} layout_t;

/* Of Python 3. recorder/modules/python_support.cpp has the same range. */
enum { OLDEST_MINOR = 11, NEWEST_MINOR = 14 };

static const layout_t layouts[NEWEST_MINOR - OLDEST_MINOR + 1] = {
    {56, 8, 32, 48, 8, 69, 72},
    {56, 0, 0, 8, 24, 70, 68},
    {0, 72, 0, 8, 24, 70, 68},
    {0, 72, 0, 8, 24, 74, 68},
};

#endif
