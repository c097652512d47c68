// The table of callbacks, and the functions that call through it.
#include <luge/luge.h>
#include <pthread.h>
#include <rocprofiler-systems/user.h>
#include <stdbool.h>

#include "luge_callbacks.h"

// clang-format off
#define FOR_EACH_CALLBACK(DO) \
    DO(start_trace) DO(stop_trace) DO(start_thread_trace) DO(stop_thread_trace) \
    DO(push_region) DO(pop_region) DO(progress) \
    DO(push_annotated_region) DO(pop_annotated_region) DO(annotated_progress)
// clang-format on

// Callers read single entries without the lock.
static rocprofsys_user_callbacks_t configured;
static const rocprofsys_user_callbacks_t* _Atomic table = &luge_callbacks;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

static int result_of(int returned, bool is_luges) {
    if (is_luges) return luge_is_attached() ? returned : ROCPROFSYS_USER_ERROR_NO_BINDING;
    return returned == 0 ? ROCPROFSYS_USER_SUCCESS : ROCPROFSYS_USER_ERROR_INTERNAL;
}

// Luge's callbacks run also when nothing records, so that regions and pauses hold if a tracer opens later.
#define DEFINE_CALL(entry, parameters, arguments)                                      \
    int rocprofsys_user_##entry parameters {                                           \
        const __auto_type callback = __atomic_load_n(&table->entry, __ATOMIC_ACQUIRE); \
        if (!callback) return ROCPROFSYS_USER_ERROR_NO_BINDING;                        \
        return result_of(callback arguments, callback == luge_callbacks.entry);        \
    }
#define DEFINE_CONTROL(entry) DEFINE_CALL(entry, (void), ())
#define DEFINE_NAMED(entry) DEFINE_CALL(entry, (const char* name), (name))
#define DEFINE_ANNOTATED(entry) \
    DEFINE_CALL(entry, (const char* name, rocprofsys_annotation_t* notes, size_t count), (name, notes, count))

DEFINE_CONTROL(start_trace)
DEFINE_CONTROL(stop_trace)
DEFINE_CONTROL(start_thread_trace)
DEFINE_CONTROL(stop_thread_trace)
DEFINE_NAMED(push_region)
DEFINE_NAMED(pop_region)
DEFINE_NAMED(progress)
DEFINE_ANNOTATED(push_annotated_region)
DEFINE_ANNOTATED(pop_annotated_region)
DEFINE_ANNOTATED(annotated_progress)

int rocprofsys_user_configure(rocprofsys_user_configure_mode_t mode, rocprofsys_user_callbacks_t callbacks,
                              rocprofsys_user_callbacks_t* previous) {
    if ((unsigned)mode >= ROCPROFSYS_USER_CONFIGURE_MODE_LAST) return ROCPROFSYS_USER_ERROR_INVALID_CATEGORY;
    pthread_mutex_lock(&table_lock);
    const rocprofsys_user_callbacks_t old = *table;
#define MERGE(entry)                                                                                      \
    if (mode == ROCPROFSYS_USER_UNION_CONFIG && !callbacks.entry) callbacks.entry = old.entry;            \
    if (mode == ROCPROFSYS_USER_INTERSECT_CONFIG && callbacks.entry != old.entry) callbacks.entry = NULL; \
    __atomic_store_n(&configured.entry, callbacks.entry, __ATOMIC_RELEASE);
    FOR_EACH_CALLBACK(MERGE)
    table = &configured;
    pthread_mutex_unlock(&table_lock);
    if (previous) *previous = old;
    return ROCPROFSYS_USER_SUCCESS;
}

int rocprofsys_user_get_callbacks(rocprofsys_user_callbacks_t* callbacks) {
    if (!callbacks) return ROCPROFSYS_USER_ERROR_BAD_VALUE;
    pthread_mutex_lock(&table_lock);
    *callbacks = *table;
    pthread_mutex_unlock(&table_lock);
    return ROCPROFSYS_USER_SUCCESS;
}

const char* rocprofsys_user_error_string(int result) {
    static const char* const texts[ROCPROFSYS_USER_ERROR_LAST] = {
        "success", "nothing records, or the callback is null", "a name or an annotation is not valid",
        "there is no such mode", "the callback failed"};
    return result >= 0 && result < ROCPROFSYS_USER_ERROR_LAST ? texts[result] : "an unknown result";
}

#define EXPORT_AS_OMNITRACE(name)                                   \
    extern __typeof__(rocprofsys_user_##name) omnitrace_user_##name \
        __attribute__((alias("rocprofsys_user_" #name), visibility("default")));
FOR_EACH_CALLBACK(EXPORT_AS_OMNITRACE)
EXPORT_AS_OMNITRACE(configure)
EXPORT_AS_OMNITRACE(get_callbacks)
EXPORT_AS_OMNITRACE(error_string)
