// Refuses a process that Luge cannot attach to, before anything in it is touched.
#pragma once

#include "recorder/base/live_process.h"

namespace luge::recorder {

// These throw an Error that names the cause and the remedy.
void check_attachable(const LiveProcess& process, bool ignores_seccomp);
// A part of that: no thread may have a seccomp filter.
void check_unfiltered(int pid);
// One of Luge's own files, which the process must find under the same path.
void check_visible(const LiveProcess& process, const std::filesystem::path& file);

}  // namespace luge::recorder
