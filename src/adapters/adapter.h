/* The runtime's interface for adapters. Unlike luge.h, this may change in any version, since an adapter only
 * ever runs with the runtime that it was built with. channel/adapter.h says how one is loaded.
 *
 * Events go to `luge record` alone. Ask luge_is_recording() before a start, and always write its stop.
 */
#ifndef LUGE_ADAPTERS_ADAPTER_H
#define LUGE_ADAPTERS_ADAPTER_H

/* NOLINTBEGIN(modernize-*): this is C */
#include "luge/luge.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Names ---- */

/* A name is valid in all threads, and in the child of a fork. Events of name 0 are dropped. */
typedef uint32_t luge_name_t;

typedef enum luge_role { LUGE_ROLE_CALL = 0, LUGE_ROLE_INSTANT = 1, LUGE_ROLE_FLOW = 3 } luge_role_t;

/* What analyses make of a name's events. trace/meaning.h explains both lists, and has the same order. */
typedef enum luge_meaning {
    LUGE_MEANING_NONE,
    LUGE_MEANING_UNATTRIBUTED,
    LUGE_MEANING_JOB_START,
    LUGE_MEANING_JOB_END,
    LUGE_MEANING_JOB_ABORT,
    LUGE_MEANING_MESSAGE,
    LUGE_MEANING_AWAITED,
    LUGE_MEANING_JOB_BARRIER,
    LUGE_MEANING_JOB_EXCHANGE,
    LUGE_MEANING_REGION,
    LUGE_MEANING_SHARE,
    LUGE_MEANING_TASK,
    LUGE_MEANING_TEAM_BARRIER,
    LUGE_MEANING_TASK_WAIT,
    LUGE_MEANING_LOCK_WAIT,
    LUGE_MEANING_FOUND_WAITING,
    LUGE_MEANING_ASYNC_TASK,
    LUGE_MEANING_AWAIT,
    LUGE_MEANING_JOB_LOCAL,
    LUGE_MEANING_JOB_POST,
    LUGE_MEANING_JOB_POLL,
    LUGE_MEANING_FILE_ACCESS,
    LUGE_MEANING_REMOTE_ACCESS,
    LUGE_MEANING_REMOTE_UNLOCK,
    LUGE_MEANING_POSTED,
    LUGE_MEANING_PARTNER,
    LUGE_MEANING_SIGNAL,
    LUGE_MEANING_COMMUNICATOR,
    LUGE_MEANING_IMPLICIT_BARRIER,
    LUGE_MEANING_TURN_WAIT,
    LUGE_MEANING_TURN_END,
    LUGE_MEANING_LOOP,
    LUGE_MEANING_SECTIONS,
    LUGE_MEANING_SINGLE,
    LUGE_MEANING_MASKED,
    LUGE_MEANING_PAUSE,
    LUGE_MEANING_RESUME,
    LUGE_MEANING_THREAD_PAUSE,
    LUGE_MEANING_THREAD_RESUME,
    LUGE_MEANING_KINDS_CHANGE,
} luge_meaning_t;

typedef enum luge_collective {
    LUGE_COLLECTIVE_NONE,
    LUGE_COLLECTIVE_BARRIER,
    LUGE_COLLECTIVE_BROADCAST,
    LUGE_COLLECTIVE_GATHER,
    LUGE_COLLECTIVE_GATHER_V,
    LUGE_COLLECTIVE_SCATTER,
    LUGE_COLLECTIVE_SCATTER_V,
    LUGE_COLLECTIVE_ALL_GATHER,
    LUGE_COLLECTIVE_ALL_GATHER_V,
    LUGE_COLLECTIVE_ALL_TO_ALL,
    LUGE_COLLECTIVE_ALL_TO_ALL_V,
    LUGE_COLLECTIVE_ALL_TO_ALL_W,
    LUGE_COLLECTIVE_ALL_REDUCE,
    LUGE_COLLECTIVE_REDUCE,
    LUGE_COLLECTIVE_REDUCE_SCATTER,
    LUGE_COLLECTIVE_REDUCE_SCATTER_BLOCK,
    LUGE_COLLECTIVE_SCAN,
    LUGE_COLLECTIVE_EXCLUSIVE_SCAN,
    LUGE_COLLECTIVE_CREATE_HANDLE,
    LUGE_COLLECTIVE_DESTROY_HANDLE,
    LUGE_COLLECTIVE_NEIGHBOURS,
    LUGE_COLLECTIVE_WINDOW,
    LUGE_COLLECTIVE_FILE,
} luge_collective_t;

typedef struct luge_name_spec {
    luge_kinds_t kind; /* just one */
    const char* group; /* shows where a function's module does */
    const char* text;  /* demangled by the recorder */
    luge_role_t role;
    const char* file; /* the source location, or null */
    uint32_t line;
    /* An address in the program, or null. It adds " at FILE:LINE" or " in FUNCTION+OFFSET" to the text. */
    const void* code;
    luge_meaning_t meaning;
    luge_collective_t collective;
} luge_name_spec_t;

/* Equal specs give the same name. It costs a hash of the text, so keep the result. */
LUGE_API luge_name_t luge_adapter_name(const luge_name_spec_t* spec);

/* ---- Events ---- */

/* A stop ends the thread's innermost open call of that name. */
typedef enum luge_use { LUGE_START, LUGE_STOP, LUGE_INSTANT } luge_use_t;

/* An event without values. */
LUGE_API void luge_adapter_use(luge_name_t name, luge_use_t use);

/* Starts a call on the track of that range, or with a name of 0 ends the innermost there. The range lasts as
 * long as its outermost call, and any thread may add to it. Its number must have the top bit set. */
LUGE_API void luge_adapter_range(uint64_t range, luge_name_t name);

#define LUGE_EVENTS_BYTES 1024

/* Events of one moment, which share a reading of the clock. events.h fills it. */
typedef struct luge_events {
    uint32_t size;   /* of the bytes in use */
    uint32_t latest; /* where the last event starts */
    uint64_t stack;  /* of the wrapped call that starts or stops here, or 0 */
    unsigned char bytes[LUGE_EVENTS_BYTES + 16];
} luge_events_t;

LUGE_API void luge_adapter_write(const luge_events_t* events);

/* Says what the trace lacks, in words for people. */
LUGE_API void luge_adapter_gap(const char* what, uint64_t lost_events);
/* Reports this process's rank, and the size of its parallel job. */
LUGE_API void luge_adapter_rank(int rank, int ranks);

/* ---- Wrappers; see wrapper.h ---- */

typedef struct luge_wrapped {
    /* The library's function, and the stack pointer, of the call that has just reached a wrapper. */
    void (*original)(void);
    uintptr_t stack;
    /* While this is not 0, deeper calls pass their wrappers by, and the libraries that they load are not
     * traced. */
    uintptr_t outermost;
    luge_name_t open; /* the runtime stops this name if that call is left by an exception or a longjmp */
    /* A shortcut for one function whose wrapper seldom has work, and costs a mispredicted return: its calls
     * pass by while the test holds for their first argument. The test may use general registers only. */
    void (*passed)(void); /* as in `original`, or null */
    int (*may_pass)(void* first_argument);
} luge_wrapped_t;

LUGE_API extern __thread luge_wrapped_t luge_adapter_wrapped __attribute__((tls_model("initial-exec")));

/* A symbol is that of the library whose call has last reached a wrapper on this thread, or the program's copy
 * of such a variable; or null. After a refusal, which is for a constructor, calls pass this adapter's
 * wrappers by. */
LUGE_API void* luge_adapter_symbol(const char* name);
LUGE_API void luge_adapter_refuse(const char* why);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
