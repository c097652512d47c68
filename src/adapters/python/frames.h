/* Turns the interpreter's reports about frames into calls that nest, even where a report is missing. */
#ifndef LUGE_ADAPTERS_PYTHON_FRAMES_H
#define LUGE_ADAPTERS_PYTHON_FRAMES_H

#include "adapters/python/interpreter.h"

/* The thread's current frame starts or resumes. Returns whether that is recorded. */
bool enter_frame(frame_t* frame);
/* The frame returns, yields or is left by an exception. */
void leave_frame(frame_t* frame, bool is_suspended);

#endif
