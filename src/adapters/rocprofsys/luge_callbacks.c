#include "luge_callbacks.h"

#include <luge/luge.h>
#include <stdbool.h>

static int result_of(int status) {
    if (status == LUGE_OK) return ROCPROFSYS_USER_SUCCESS;
    return status == LUGE_ERROR_ARGUMENT ? ROCPROFSYS_USER_ERROR_BAD_VALUE : ROCPROFSYS_USER_ERROR_INTERNAL;
}

static int start_thread_trace(void) { return result_of(luge_resume(LUGE_THIS_THREAD)); }

static int stop_thread_trace(void) { return result_of(luge_pause(LUGE_THIS_THREAD)); }

static int start_trace(void) {
    luge_resume(LUGE_NEW_THREADS);
    return start_thread_trace();
}

static int stop_trace(void) {
    const int result = stop_thread_trace();
    luge_pause(LUGE_NEW_THREADS);
    return result;
}

static bool read_value(const rocprofsys_annotation_t* note, luge_value_t* value) {
    const void* at = note->value;
    if (!note->name || (!at && note->type != ROCPROFSYS_VALUE_VOID_P)) return false;
    // clang-format off
    switch (note->type) {
        case ROCPROFSYS_VALUE_CSTR:    *value = luge_text(at); return true;
        case ROCPROFSYS_VALUE_VOID_P:  *value = luge_pointer(at); return true;
        case ROCPROFSYS_VALUE_SIZE_T:  *value = luge_uint(*(const size_t*)at); return true;
        case ROCPROFSYS_VALUE_INT64:   *value = luge_int(*(const int64_t*)at); return true;
        case ROCPROFSYS_VALUE_INT32:   *value = luge_int(*(const int32_t*)at); return true;
        case ROCPROFSYS_VALUE_INT16:   *value = luge_int(*(const int16_t*)at); return true;
        case ROCPROFSYS_VALUE_UINT64:  *value = luge_uint(*(const uint64_t*)at); return true;
        case ROCPROFSYS_VALUE_UINT32:  *value = luge_uint(*(const uint32_t*)at); return true;
        case ROCPROFSYS_VALUE_UINT16:  *value = luge_uint(*(const uint16_t*)at); return true;
        case ROCPROFSYS_VALUE_FLOAT64: *value = luge_double(*(const double*)at); return true;
        case ROCPROFSYS_VALUE_FLOAT32: *value = luge_double(*(const float*)at); return true;
        default: return false;
    }
    // clang-format on
}

struct Arguments {
    const char* keys[LUGE_MAX_FIELDS];
    luge_value_t values[LUGE_MAX_FIELDS];
    size_t count;
};

// Takes the sound annotations, and returns an error if there are others.
static int read_arguments(const rocprofsys_annotation_t* notes, size_t count, struct Arguments* arguments) {
    arguments->count = 0;
    for (size_t i = 0; notes && i < count && arguments->count < LUGE_MAX_FIELDS; i++) {
        if (read_value(&notes[i], &arguments->values[arguments->count]))
            arguments->keys[arguments->count++] = notes[i].name;
    }
    return arguments->count == count ? LUGE_OK : LUGE_ERROR_ARGUMENT;
}

static int annotate(const rocprofsys_annotation_t* notes, size_t count) {
    struct Arguments arguments;
    const int status = read_arguments(notes, count, &arguments);
    for (size_t i = 0; i < arguments.count; i++) luge_annotate(arguments.keys[i], &arguments.values[i]);
    return status;
}

static const luge_phase_t* phase_of(const char* name) { return luge_group_phase("rocprofsys", name); }

static int push_region(const char* name) { return result_of(luge_phase_start(phase_of(name))); }
static int pop_region(const char* name) { return result_of(luge_phase_stop(phase_of(name))); }
static int progress(const char* name) { return result_of(luge_group_mark(phase_of(name), NULL, NULL, 0)); }

static int push_annotated_region(const char* name, rocprofsys_annotation_t* notes, size_t count) {
    const int pushed = push_region(name);
    return pushed ? pushed : result_of(annotate(notes, count));
}

static int pop_annotated_region(const char* name, rocprofsys_annotation_t* notes, size_t count) {
    const int annotated = name ? annotate(notes, count) : LUGE_ERROR_ARGUMENT;
    const int popped = pop_region(name);
    return popped ? popped : result_of(annotated);
}

static int annotated_progress(const char* name, rocprofsys_annotation_t* notes, size_t count) {
    struct Arguments arguments;
    const int read = read_arguments(notes, count, &arguments);
    const int marked = luge_group_mark(phase_of(name), arguments.keys, arguments.values, arguments.count);
    return result_of(marked ? marked : read);
}

const rocprofsys_user_callbacks_t luge_callbacks = {
    start_trace, stop_trace, start_thread_trace,    stop_thread_trace,    push_region,
    pop_region,  progress,   push_annotated_region, pop_annotated_region, annotated_progress,
};
