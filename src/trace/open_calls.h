// Ends the calls that are open at the end of a block, so that a snapshot shows how long they had been
// running.
#pragma once

#include "trace/file_writer.h"
#include "trace/stored_reader.h"

namespace luge::trace {

// Writes a block that follows that event block, and leaves its open calls unfinished at that time.
void end_open_calls(StoredReader& reader, const StoredBlock& last, Nanos time, uint32_t clock_step_ns,
                    FileWriter& writer);

}  // namespace luge::trace
