/* Kernels and copies, which a call launches and a device runs later. The recorder puts them on the tracks of
 * their queues, draws the arrows, and counts the launches whose operation never came.
 *
 * A correlation is a number that is not 0, and that no other launch of the process has: OpenCL's are odd, and
 * CUDA's even. */
#ifndef LUGE_ADAPTERS_DEVICE_H
#define LUGE_ADAPTERS_DEVICE_H

/* NOLINTBEGIN(modernize-*): this is C */
#include <stdio.h>
#include <time.h>

#include "adapters/events.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Comes after the start of the launching call, and before the driver gets it. */
LUGE_API void luge_device_launch(uint64_t correlation);
/* The launching call has failed. */
LUGE_API void luge_device_cancel(uint64_t correlation);
/* The driver has delivered all that it has, so any other launch made no operation. */
LUGE_API void luge_device_settle(void);

#define LUGE_QUEUE_NAME_BYTES 128

typedef struct luge_operation {
    const char* queue; /* its name, which tells it from the others of the process */
    luge_name_t name;
    uint64_t correlation;
    uint64_t start, end; /* by luge_device_clock() */
    luge_events_t values;
} luge_operation_t;

/* From any thread. The operations of a queue should come in order of their starts, or it gets further tracks.
 */
LUGE_API void luge_device_report(const luge_operation_t* operation);

LUGE_INLINE uint64_t luge_device_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* What to add to a device's clock. It keeps its value while that lies between the bounds that each new pair
 * of readings gives, so it follows a drift and does not jitter. */
typedef struct luge_clock_offset {
    int64_t ns;
    int is_known;
} luge_clock_offset_t;

LUGE_INLINE void luge_bound_offset(luge_clock_offset_t* offset, int64_t least, int64_t most) {
    if (!offset->is_known || offset->ns < least) offset->ns = least;
    if (offset->ns > most) offset->ns = most;
    offset->is_known = 1;
}

/* The operation's values follow. The recorder adds `correlation` and `thread`. */
LUGE_INLINE void luge_operation_open_named(luge_operation_t* operation, luge_name_t name) {
    operation->name = name;
    luge_events_clear(&operation->values, 0);
    luge_events_add(&operation->values, name, LUGE_START);
}

LUGE_INLINE void luge_operation_open(luge_operation_t* operation, const char* group, const char* text) {
    const luge_name_spec_t spec = {.kind = LUGE_KIND_GPU, .group = group, .text = text};
    luge_operation_open_named(operation, luge_adapter_name(&spec));
}

/* A direction is `host to device` or the like, or null if it is not known. */
LUGE_INLINE void luge_operation_open_copy(luge_operation_t* operation, const char* group,
                                          const char* direction) {
    char text[32] = "copy";
    if (direction != NULL) snprintf(text, sizeof text, "copy %s", direction);
    luge_operation_open(operation, group, text);
    luge_note_text(&operation->values, "direction", direction != NULL ? direction : "unknown");
}

LUGE_INLINE void luge_note_shape(luge_events_t* events, const char* key, size_t x, size_t y, size_t z) {
    char text[64];
    snprintf(text, sizeof text, "%zux%zux%zu", x, y, z);
    luge_note_text(events, key, text);
}

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
