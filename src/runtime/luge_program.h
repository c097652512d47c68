// Runs the luge program on behalf of the process, which sees neither a child nor SIGCHLD.
#pragma once

#include <cstddef>

namespace luge::runtime {

// Runs `luge --for-library TASK PATH OWN_PID RECORDER_PID`, and returns LUGE_OK once it has answered. The
// answer is at most `size` bytes with its closing zero. On failure, last_error() has the cause.
int ask_luge(const char* task, const char* path, int recorder, char* answer, size_t size);

// Sets the calling thread's last error. The text is copied, and cut if it is long.
void set_last_error(const char* text);
const char* last_error();

}  // namespace luge::runtime
