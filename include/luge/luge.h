/* Luge's C interface: phases, events and control of the recording. Link with -lluge; docs/api.md is the
 * manual.
 *
 * Events go to `luge record` if the program runs under it, and to every tracer that the program has opened.
 * With neither, the functions do next to nothing.
 *
 * All are thread-safe, leave errno alone and never call malloc. Those that record may be called from signal
 * handlers. Unless said otherwise, a function returns LUGE_OK or a negative luge_status, and copies the text
 * and bytes that it is given.
 */
#ifndef LUGE_LUGE_H
#define LUGE_LUGE_H

/* NOLINTBEGIN(modernize-*): this is C */
#include <stddef.h>
#include <stdint.h>

#define LUGE_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

enum luge_status {
    LUGE_OK = 0,
    LUGE_ERROR_ARGUMENT = -1,    /* a null pointer, or a value that makes no sense */
    LUGE_ERROR_NOT_STARTED = -2, /* a stop without a start */
    LUGE_ERROR_CLOSED = -3,      /* the tracer is not open; or, for a snapshot, nothing records */
    LUGE_ERROR_LIMIT = -4,       /* too many tracers, open ranges or fields; or no memory */
    LUGE_ERROR_RECORDER = -5,    /* the luge program could not be run, or has died: see luge_last_error */
    LUGE_ERROR_OUTPUT = -6       /* the trace cannot be written: see luge_last_error */
};

/* A few words for a status. */
LUGE_API const char* luge_status_text(int status);
/* The cause of this thread's latest LUGE_ERROR_RECORDER or LUGE_ERROR_OUTPUT, as a sentence; or "". */
LUGE_API const char* luge_last_error(void);

#define LUGE_MAX_NAME_BYTES 4000   /* a longer name is cut, and ends in "..." */
#define LUGE_MAX_NAMES 1000000     /* further names all become "(too many names)" */
#define LUGE_MAX_VALUE_BYTES 65536 /* longer text or bytes are cut, and marked so */
#define LUGE_MAX_FIELDS 64         /* of an event type */
#define LUGE_MAX_KEY_BYTES 255     /* of a field's or a group's name */
#define LUGE_MAX_OPEN_RANGES 65536
#define LUGE_MAX_TRACERS 15 /* open at once */

/* ---- Phases ---- */

/* A name that has been looked up. It is never freed, and any thread may use it. */
typedef struct luge_phase_name luge_phase_t;

/* Equal names give the same phase. Returns null for a null name. */
LUGE_API const luge_phase_t* luge_phase(const char* name);
/* Phases nest, repeat and recurse. A stop ends this thread's innermost open phase of that name. */
LUGE_API int luge_phase_start(const luge_phase_t* phase);
LUGE_API int luge_phase_stop(const luge_phase_t* phase);

/* A range may overlap anything, and stop on any thread. Returns its id, which is positive, or a status. */
LUGE_API int64_t luge_range_start(const luge_phase_t* phase);
LUGE_API int luge_range_stop(int64_t range);

/* ---- Events ---- */

typedef enum luge_value_type {
    LUGE_INT = 1,
    LUGE_UINT,
    LUGE_DOUBLE,
    LUGE_TEXT,
    LUGE_BYTES,
    LUGE_POINTER
} luge_value_type_t;

typedef struct luge_value {
    luge_value_type_t type;
    union {
        int64_t integer;
        uint64_t natural;
        double real;
        const void* pointer; /* also of text and bytes */
    } as;
    size_t size; /* of text and bytes */
} luge_value_t;

static inline luge_value_t luge_uint(uint64_t number) {
    luge_value_t value = {LUGE_UINT, {0}, 0};
    value.as.natural = number;
    return value;
}
static inline luge_value_t luge_int(int64_t number) {
    luge_value_t value = {LUGE_INT, {0}, 0};
    value.as.integer = number;
    return value;
}
static inline luge_value_t luge_double(double number) {
    luge_value_t value = {LUGE_DOUBLE, {0}, 0};
    value.as.real = number;
    return value;
}
static inline luge_value_t luge_pointer(const void* pointer) {
    luge_value_t value = {LUGE_POINTER, {0}, 0};
    value.as.pointer = pointer;
    return value;
}
static inline luge_value_t luge_bytes(const void* bytes, size_t size) {
    luge_value_t value = luge_pointer(bytes);
    value.type = LUGE_BYTES;
    value.size = size;
    return value;
}
/* Null text gives a value that is refused. */
static inline luge_value_t luge_text(const char* text) {
    luge_value_t value = luge_bytes(text, text ? __builtin_strlen(text) : 1);
    value.type = LUGE_TEXT;
    return value;
}

/* An instant. */
LUGE_API int luge_mark(const char* name);
/* A new value of one of the process's counters. */
LUGE_API int luge_counter(const char* name, double value);
/* Gives a value to this thread's innermost open phase. */
LUGE_API int luge_annotate(const char* key, const luge_value_t* value);

/* A flow links the points that have its name and id, across threads and processes. */
typedef enum luge_flow_step { LUGE_FLOW_START = 1, LUGE_FLOW_STEP, LUGE_FLOW_END } luge_flow_step_t;
LUGE_API int luge_flow(const char* name, uint64_t id, luge_flow_step_t step);

LUGE_API int luge_custom_event(const char* name, const void* bytes, size_t size);

typedef struct luge_field {
    const char* name;
    luge_value_type_t type;
} luge_field_t;
typedef struct luge_event_type_name luge_event_type_t;

/* Like a phase, a type is never freed. Returns null for a null name, or for a field that is wrong or twice
 * there. */
LUGE_API const luge_event_type_t* luge_event_type(const char* name, const luge_field_t* fields, size_t count);
/* There must be one value for each field, of its type. */
LUGE_API int luge_typed_event(const luge_event_type_t* type, const luge_value_t* values, size_t count);

/* Names the calling thread in traces, and leaves its name in the kernel alone. */
LUGE_API int luge_name_thread(const char* name);

/* ---- Control ---- */

typedef uint32_t luge_kinds_t;
#define LUGE_KIND_FUNCTION 0x001U
#define LUGE_KIND_LIBRARY 0x002U
#define LUGE_KIND_PHASE 0x004U /* with ranges, marks, flows and annotations */
#define LUGE_KIND_CUSTOM 0x008U
#define LUGE_KIND_TYPED 0x010U
#define LUGE_KIND_SCHED 0x020U
#define LUGE_KIND_COUNTER 0x040U
#define LUGE_KIND_MPI 0x080U
#define LUGE_KIND_OPENMP 0x100U
#define LUGE_KIND_GPU 0x200U
#define LUGE_KIND_PYTHON 0x400U
#define LUGE_KINDS_NONE 0U
#define LUGE_KINDS_ALL 0x7ffU

/* Reads a list as --kinds takes it: "phase,counter", "all" or "none". */
LUGE_API int luge_parse_kinds(const char* list, luge_kinds_t* kinds);
/* The chosen kinds, paused or not. At first they are those of --kinds, or all. */
LUGE_API luge_kinds_t luge_kinds(void);
LUGE_API int luge_set_kinds(luge_kinds_t kinds);
/* 1 if an event of any of these kinds would be recorded now on this thread, and otherwise 0. */
LUGE_API int luge_is_recording(luge_kinds_t kinds);

/* These are independent, and a thread records unless one of them applies to it. Pauses do not nest. */
typedef enum luge_scope {
    LUGE_PROCESS = 1,
    LUGE_THIS_THREAD,
    LUGE_NEW_THREADS /* a thread that has recorded nothing yet starts as if it had paused itself */
} luge_scope_t;
/* What is open stays open, and its end is recorded. */
LUGE_API int luge_pause(luge_scope_t scope);
LUGE_API int luge_resume(luge_scope_t scope);

/* Saves all that the recording holds so far as a trace at that path, and waits for it. The recording is that
 * of `luge record`, or else of the tracer that was opened last. */
LUGE_API int luge_snapshot(const char* path);

/* ---- Tracers: recording without `luge record` ---- */

/* Positive, and never used twice. */
typedef int64_t luge_tracer_t;

/* Starts to record the whole process's phases and events into a trace at that path, which takes the
 * placeholders of `luge record -o`. Returns the tracer or a status. */
LUGE_API luge_tracer_t luge_tracer_open(const char* path);
/* Returns when the trace is complete. exit, _Exit, quick_exit and abort close all tracers. */
LUGE_API int luge_tracer_close(luge_tracer_t tracer);

/* ---- For layers that serve other tools' interfaces ---- */

/* A phase of a group, which shows where a function's module does. */
LUGE_API const luge_phase_t* luge_group_phase(const char* group, const char* name);
/* A stack of open phases for each group and thread. A pop stops the innermost. */
LUGE_API int luge_group_push(const luge_phase_t* phase);
LUGE_API int luge_group_pop(const char* group);
/* A mark of that phase's name and group, with any keys and values. */
LUGE_API int luge_group_mark(const luge_phase_t* phase, const char* const* keys, const luge_value_t* values,
                             size_t count);

/* A tracer that gets only its own phases, ignores pauses and kinds, and writes BASE.otf as ppamltracer does.
 * If BASE cannot be written, it is the close that fails. */
LUGE_API luge_tracer_t luge_ppaml_tracer_open(const char* base);
/* A new phase with that OTF function id, for that tracer and for `luge record`. Returns null unless the
 * tracer is open and the name is not null. Once the tracer is closed, a start or stop gives
 * LUGE_ERROR_CLOSED; and LUGE_ERROR_RECORDER once its recorder has died and its buffer is full. */
LUGE_API const luge_phase_t* luge_ppaml_phase(luge_tracer_t tracer, uint32_t id, const char* name);

/* ---- Not for direct use: what makes a phase all but free when nothing records ---- */

LUGE_API extern uint32_t luge_inline_wanted_;
/* Low half: open phases that were only counted. High half: open phases that the library keeps a list of. */
LUGE_API extern __thread uint64_t luge_inline_open_ __attribute__((tls_model("initial-exec")));

#ifndef LUGE_NO_INLINE
static inline __attribute__((always_inline)) int luge_inline_start_(const luge_phase_t* phase) {
    const uint64_t open = luge_inline_open_;
    if (__builtin_expect(!phase || (open >> 31 | __atomic_load_n(&luge_inline_wanted_, __ATOMIC_RELAXED)), 0))
        return luge_phase_start(phase);
    luge_inline_open_ = open + 1;
    return LUGE_OK;
}
static inline __attribute__((always_inline)) int luge_inline_stop_(const luge_phase_t* phase) {
    const uint64_t left = luge_inline_open_ - 1;
    if (__builtin_expect(!phase || left >= UINT32_MAX, 0)) return luge_phase_stop(phase);
    luge_inline_open_ = left;
    return LUGE_OK;
}
#define luge_phase_start(phase) luge_inline_start_(phase)
#define luge_phase_stop(phase) luge_inline_stop_(phase)
#endif

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
