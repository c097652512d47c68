/* The user interface of rocprofiler-systems, served by Luge. Link with -lrocprof-sys-user; docs/drop-ins.md
 * is the manual.
 *
 * The functions return a rocprofsys_user_error_t. */
#ifndef LUGE_ROCPROFILER_SYSTEMS_USER_H
#define LUGE_ROCPROFILER_SYSTEMS_USER_H

#include <rocprofiler-systems/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* For this thread, and for threads that have recorded nothing yet. */
int rocprofsys_user_start_trace(void);
int rocprofsys_user_stop_trace(void);
/* For this thread. */
int rocprofsys_user_start_thread_trace(void);
int rocprofsys_user_stop_thread_trace(void);

int rocprofsys_user_push_region(const char* name);
int rocprofsys_user_pop_region(const char* name);
int rocprofsys_user_progress(const char* name);

int rocprofsys_user_push_annotated_region(const char* name, rocprofsys_annotation_t* notes, size_t count);
int rocprofsys_user_pop_annotated_region(const char* name, rocprofsys_annotation_t* notes, size_t count);
int rocprofsys_user_annotated_progress(const char* name, rocprofsys_annotation_t* notes, size_t count);

/* Changes the callbacks behind the ten functions above. `previous` may be null. */
int rocprofsys_user_configure(rocprofsys_user_configure_mode_t mode, rocprofsys_user_callbacks_t callbacks,
                              rocprofsys_user_callbacks_t* previous);
int rocprofsys_user_get_callbacks(rocprofsys_user_callbacks_t* callbacks);

const char* rocprofsys_user_error_string(int result);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
