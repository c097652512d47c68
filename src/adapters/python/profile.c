/* A thread has one profile function, and an object for it that sys.getprofile() shows. Only the function is
 * replaced, by a stand-in that records the event and then calls the program's own.
 *
 * The hook for evaluating frames would cost less, but it makes Python's calls recurse on the C stack, keeps
 * their arguments alive for longer, and misses a specialised __getitem__. */
#include "adapters/python/profile.h"

#include "adapters/adapter.h"
#include "adapters/python/frames.h"
#include "adapters/python/tasks.h"

typedef int profiler_t(object_t* own, object_t* frame, int event, object_t* value);

enum { ON_CALL = 0, ON_RETURN = 3, ON_BUILTIN_CALL = 4, ON_BUILTIN_EXCEPTION = 5, ON_BUILTIN_RETURN = 6 };
enum { STAND_INS = 8 };

/* The program's, by stand-in. The first stands for none. */
static profiler_t* profilers[STAND_INS];

/* A bit for each open call of a builtin, with the innermost lowest: whether it began without a profiler of
 * the program's. Untraced, such a call has no end either, and sys.setprofile itself is one. */
static __thread uint64_t unannounced __attribute__((tls_model("initial-exec")));

/* Any profile function slows the interpreter, so ours goes once the recording has ended. */
__attribute__((cold)) static void step_aside(void) {
    if (!luge_is_attached()) FIELD(profiler_t*, python.PyThreadState_Get(), THREAD_PROFILE_FUNCTION) = NULL;
}

static inline int on_event(profiler_t* profiler, object_t* own, object_t* frame_object, int event,
                           object_t* value) {
    if (event == ON_CALL || event == ON_RETURN) {
        frame_t* frame = FIELD(frame_t*, frame_object, FRAME_OBJECT_FRAME);
        /* Cython and pyexpat report frames that they have made up, and which are on no stack. */
        const bool is_real = FIELD(uint8_t, frame, python.layout.frame_owner) != OWNED_BY_OBJECT;
        if (is_real && event == ON_CALL && !enter_frame(frame) && profiler == NULL) step_aside();
        if (is_real && event == ON_RETURN)
            leave_frame(frame,
                        is_coroutine(frame) && FIELD(int8_t, frame, GENERATOR_STATE) == GENERATOR_SUSPENDED);
    } else if (event == ON_BUILTIN_RETURN || event == ON_BUILTIN_EXCEPTION) {
        if ((unannounced & 1) != 0) profiler = NULL;
        unannounced >>= 1;
    }
    const int failure = profiler != NULL ? profiler(own, frame_object, event, value) : 0;
    if (event == ON_BUILTIN_CALL && failure == 0) unannounced = unannounced << 1 | (profiler == NULL);
    return failure;
}

#define ALL_SLOTS(each) each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7)
#define DEFINE(slot)                                                                         \
    static int stand_in_##slot(object_t* own, object_t* frame, int event, object_t* value) { \
        return on_event(profilers[slot], own, frame, event, value);                          \
    }
#define LIST(slot) stand_in_##slot,

ALL_SLOTS(DEFINE)

static profiler_t* const stand_ins[STAND_INS] = {ALL_SLOTS(LIST)};

static profiler_t* stand_in_for(profiler_t* profiler) {
    static bool is_full;
    for (size_t slot = 0; slot < STAND_INS; slot++)
        if (profiler == stand_ins[slot]) return profiler;
    for (size_t slot = 0; slot < STAND_INS; slot++) {
        if (slot > 0 && profilers[slot] == NULL) profilers[slot] = profiler;
        if (profilers[slot] == profiler) return stand_ins[slot];
    }
    if (!is_full) luge_adapter_gap("Python calls are missing, since the program uses too many profilers", 0);
    is_full = true;
    return profiler;
}

bool has_only_own_profiler(thread_t* thread) {
    return FIELD(profiler_t*, thread, THREAD_PROFILE_FUNCTION) == stand_ins[0];
}

void profile_thread(thread_t* thread) {
    profiler_t** installed = &FIELD(profiler_t*, thread, THREAD_PROFILE_FUNCTION);
    profiler_t* const stand_in = stand_in_for(*installed);
    if (stand_in == *installed || !luge_is_attached()) return;
    /* Leaving has the interpreter look at the function again. PyEval_SetProfile would raise an audit event.
     */
    python.PyThreadState_EnterTracing(thread);
    *installed = stand_in;
    python.PyThreadState_LeaveTracing(thread);
}
