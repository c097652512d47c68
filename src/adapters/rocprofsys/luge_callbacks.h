#pragma once

#include <rocprofiler-systems/types.h>

// The callbacks that the table starts with. They return a rocprofsys_user_error_t.
extern const rocprofsys_user_callbacks_t luge_callbacks;
