// Refuses a process that Luge cannot attach to, before anything in it is touched.
#pragma once

#include "recorder/base/live_process.h"

namespace luge::recorder {

// A check that fails throws an Error that names the cause and the remedy.
void check_attachable(const LiveProcess& process, bool ignores_seccomp);
// A part of check_attachable(): no thread may have a seccomp filter.
void check_unfiltered(int pid);
// The process must find this file of Luge's under the same path as Luge does.
void check_visible(const LiveProcess& process, const std::filesystem::path& file);

}  // namespace luge::recorder
