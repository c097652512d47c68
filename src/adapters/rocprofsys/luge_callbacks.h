#pragma once

#include <rocprofiler-systems/types.h>
#include <stdbool.h>

// The callbacks that the table starts with. They return a rocprofsys_user_error_t.
extern const rocprofsys_user_callbacks_t luge_callbacks;

// Whether something records, or would if the program had not stopped it through these callbacks.
bool has_recording(void);
