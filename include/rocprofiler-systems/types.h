/* The results and callbacks of rocprofiler-systems' user interface. */
#ifndef LUGE_ROCPROFILER_SYSTEMS_TYPES_H
#define LUGE_ROCPROFILER_SYSTEMS_TYPES_H

/* NOLINTBEGIN(modernize-*): this is C */
#include <rocprofiler-systems/categories.h>
#include <stddef.h>

typedef enum ROCPROFSYS_USER_ERROR {
    ROCPROFSYS_USER_SUCCESS,
    ROCPROFSYS_USER_ERROR_NO_BINDING, /* nothing records, or the callback is null */
    ROCPROFSYS_USER_ERROR_BAD_VALUE,
    ROCPROFSYS_USER_ERROR_INVALID_CATEGORY,
    ROCPROFSYS_USER_ERROR_INTERNAL, /* the callback failed */
    ROCPROFSYS_USER_ERROR_LAST
} rocprofsys_user_error_t;

typedef enum ROCPROFSYS_USER_CONFIGURE_MODE {
    ROCPROFSYS_USER_UNION_CONFIG,     /* take the callbacks that are not null */
    ROCPROFSYS_USER_REPLACE_CONFIG,   /* take them all */
    ROCPROFSYS_USER_INTERSECT_CONFIG, /* clear those that differ */
    ROCPROFSYS_USER_CONFIGURE_MODE_LAST
} rocprofsys_user_configure_mode_t;

typedef int (*rocprofsys_trace_func_t)(void);
typedef int (*rocprofsys_region_func_t)(const char*);
typedef int (*rocprofsys_annotated_region_func_t)(const char*, rocprofsys_annotation_t*, size_t);

typedef struct rocprofsys_user_callbacks {
    rocprofsys_trace_func_t start_trace;
    rocprofsys_trace_func_t stop_trace;
    rocprofsys_trace_func_t start_thread_trace;
    rocprofsys_trace_func_t stop_thread_trace;
    rocprofsys_region_func_t push_region;
    rocprofsys_region_func_t pop_region;
    rocprofsys_region_func_t progress;
    rocprofsys_annotated_region_func_t push_annotated_region;
    rocprofsys_annotated_region_func_t pop_annotated_region;
    rocprofsys_annotated_region_func_t annotated_progress;
} rocprofsys_user_callbacks_t;

#define ROCPROFSYS_USER_CALLBACKS_INIT \
    { NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL }
/* NOLINTEND(modernize-*) */

#endif
