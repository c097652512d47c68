// The two variables that bring the runtime into a program: hidden from it, and passed on when it execs.
//
// They come last, after the program's own. The loader obeys the last LD_PRELOAD that it finds, so the user's
// own stays in place untouched, and Luge's repeats it after the runtime's path. The channel's path is
// followed by a line with the program's seccomp filters, if it has any.
#pragma once

#include "runtime/thread.h"

namespace luge::runtime {

// Null if there is no such variable.
const char* last_value(char* const* environment, const char* name);

// Removes the variables and remembers their values. Returns false if they are not there.
bool take_variables(char** environment);
// Stands in for take_variables() in a program that Luge has attached to.
void remember_paths(const char* channel, const char* runtime);
const char* channel_path();
const char* runtime_path();

// Whether the environment already leads to a recorder, as when the program is Luge itself.
bool has_variables(char* const* environment);
// Gives it room for that many bytes. What it held is lost.
bool grow(Scratch& scratch, size_t size);
// Returns a copy with the variables added, or null if there is no room for them.
char** with_variables(char* const* environment, Scratch& scratch);

}  // namespace luge::runtime
