// The recorder's hot loop: turns the records of entry and exit probes into calls.
#pragma once

#include "recorder/drain/traced_thread.h"

namespace luge::recorder {

// Reads such records from the start of the run, up to the first of another kind. Returns how many.
size_t read_probe_records(std::span<const channel::Record> run, TracedThread& thread);

}  // namespace luge::recorder
