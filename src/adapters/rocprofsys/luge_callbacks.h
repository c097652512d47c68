// What the user API of ROCm Systems Profiler does under Luge: regions are phases, and progress is a mark.
#pragma once

#include <rocprofiler-systems/types.h>

// The callbacks that the table starts with. They return a rocprofsys_user_error_t.
extern const rocprofsys_user_callbacks_t luge_callbacks;
