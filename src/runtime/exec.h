// Follows the program into the one that it is about to exec.
#pragma once

#include "runtime/thread.h"

namespace luge::runtime {

// `folder` and `path` name the file as for execveat. Replaces `environment` with one that loads the runtime,
// unless the new program could not load it, and so would see the variables or complain of them.
void before_exec(ThreadSlot* slot, int folder, const char* path, uint64_t& environment);

}  // namespace luge::runtime
