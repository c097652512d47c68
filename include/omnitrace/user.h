/* <rocprofiler-systems/user.h> under the names that it had as Omnitrace. */
#ifndef LUGE_OMNITRACE_USER_H
#define LUGE_OMNITRACE_USER_H

#include <omnitrace/types.h>
#include <rocprofiler-systems/user.h>

/* The library exports the old names too, for programs that are built already. */
#define omnitrace_user_start_trace rocprofsys_user_start_trace
#define omnitrace_user_stop_trace rocprofsys_user_stop_trace
#define omnitrace_user_start_thread_trace rocprofsys_user_start_thread_trace
#define omnitrace_user_stop_thread_trace rocprofsys_user_stop_thread_trace
#define omnitrace_user_push_region rocprofsys_user_push_region
#define omnitrace_user_pop_region rocprofsys_user_pop_region
#define omnitrace_user_progress rocprofsys_user_progress
#define omnitrace_user_push_annotated_region rocprofsys_user_push_annotated_region
#define omnitrace_user_pop_annotated_region rocprofsys_user_pop_annotated_region
#define omnitrace_user_annotated_progress rocprofsys_user_annotated_progress
#define omnitrace_user_configure rocprofsys_user_configure
#define omnitrace_user_get_callbacks rocprofsys_user_get_callbacks
#define omnitrace_user_error_string rocprofsys_user_error_string

#endif
