// Has a running program open the runtime, in a thread that can call the loader and the allocator just then.
#pragma once

#include "recorder/attach/live_modules.h"
#include "recorder/attach/stopped_threads.h"

namespace luge::recorder {

inline constexpr const char* kRuntime = "libluge.so.*";

// Does nothing if the process has a runtime already. Throws an Error.
void load_runtime(const LiveProcess& process, const std::filesystem::path& runtime, const RetryPolicy& retry);

}  // namespace luge::recorder
