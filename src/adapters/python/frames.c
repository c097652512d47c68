/* Each thread lists the frames that it has reported, and compares the list with the interpreter's at each
 * event. They differ after a debugger has raised an exception from its trace function, which drops a report,
 * and after a greenlet has switched stacks. */
#include "adapters/python/frames.h"

#include <pthread.h>
#include <stdlib.h>

#include "adapters/python/names.h"
#include "adapters/python/tasks.h"
#include "adapters/python/threads.h"

typedef struct open_frame {
    frame_t* frame; /* the frame and its code may be freed, and are only compared */
    object_t* code;
    luge_name_t name; /* 0 if its start was not recorded */
} open_frame_t;

typedef struct frames {
    open_frame_t* open; /* outermost first */
    size_t depth;
    size_t room;
} frames_t;

static __thread frames_t own_frames __attribute__((tls_model("initial-exec")));
static pthread_key_t at_thread_end;
static bool has_key;

static void release(void* frames) {
    free(((frames_t*)frames)->open);
    *(frames_t*)frames = (frames_t){0};
}

__attribute__((constructor)) static void make_key(void) {
    has_key = pthread_key_create(&at_thread_end, release) == 0;
}

__attribute__((cold)) static bool grow(frames_t* frames, size_t more) {
    static bool has_failed;
    const size_t room = 2 * (frames->depth + more) + 30;
    open_frame_t* open = realloc(frames->open, room * sizeof *open);
    if (open == NULL) {
        if (!has_failed) luge_adapter_gap("Python calls are missing, since there was no memory for them", 0);
        has_failed = true;
        return false;
    }
    if (has_key) pthread_setspecific(at_thread_end, frames);
    frames->open = open;
    frames->room = room;
    return true;
}

static inline bool has_room(frames_t* frames, size_t more) {
    return frames->depth + more <= frames->room || grow(frames, more);
}

static inline void push(frames_t* frames, frame_t* frame) {
    const luge_name_t name = luge_is_recording(LUGE_KIND_PYTHON) ? name_of(frame) : 0;
    frames->open[frames->depth++] = (open_frame_t){frame, code_of(frame), name};
    luge_adapter_use(name, LUGE_START);
}

static void pop(frames_t* frames) { luge_adapter_use(frames->open[--frames->depth].name, LUGE_STOP); }

static frame_t* innermost(const frames_t* frames) {
    return frames->depth > 0 ? frames->open[frames->depth - 1].frame : NULL;
}

/* Ends the calls that are not on that stack, and starts those that are. */
__attribute__((noinline)) static void move_to(frames_t* frames, frame_t* top) {
    size_t count = 0;
    for (frame_t* frame = top; frame != NULL; frame = caller_of(frame)) count += !is_shim(frame);
    if (!has_room(frames, count)) return;
    /* The new stack lies beyond the old one, until it replaces it. */
    const size_t first = frames->depth;
    size_t index = first + count;
    for (frame_t* frame = top; frame != NULL; frame = caller_of(frame))
        if (!is_shim(frame)) frames->open[--index] = (open_frame_t){frame, code_of(frame)};
    size_t common = 0;
    while (common < count && common < first &&
           frames->open[common].frame == frames->open[first + common].frame &&
           frames->open[common].code == frames->open[first + common].code)
        common++;
    while (frames->depth > common) pop(frames);
    for (; common < count; common++) push(frames, frames->open[first + common].frame);
}

/* Frames in between have no events: the interpreter's own, and generators that pass an exception on. */
static inline void follow(frames_t* frames, frame_t* top) {
    const frame_t* const known = innermost(frames);
    frame_t* frame = top;
    while (frame != NULL && frame != known) frame = caller_of(frame);
    if (frame == NULL) move_to(frames, top);
}

bool enter_frame(frame_t* frame) {
    frames_t* frames = &own_frames;
    follow(frames, caller_of(frame));
    if (!has_room(frames, 1)) return false;
    /* The starter's last call comes after the thread's work, and so finds the name that it ends with. */
    if (thread_starter != 0 && frames->depth > 0 && frames->open[frames->depth - 1].name == thread_starter)
        name_thread(frames->open[frames->depth - 1].frame);
    if (is_coroutine(frame)) enter_coroutine(frame);
    push(frames, frame);
    return frames->open[frames->depth - 1].name != 0;
}

void leave_frame(frame_t* frame, bool is_suspended) {
    frames_t* frames = &own_frames;
    follow(frames, frame);
    if (innermost(frames) == frame) pop(frames);
    if (is_coroutine(frame)) leave_coroutine(frame, is_suspended);
}
