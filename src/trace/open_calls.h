// Ends the calls that are open at the end of a block, so that a snapshot shows how long they had been
// running.
#pragma once

#include "trace/file_index.h"
#include "trace/file_writer.h"
#include "trace/trace.h"

namespace luge::trace {

class OpenCalls {
public:
    OpenCalls(const File& file, const FileIndex& index);

    // Writes a block that follows that event block, and leaves its open calls unfinished at that time.
    void end(const StoredBlock& last, Nanos time, FileWriter& writer) const;

private:
    const File& file_;
    TraceFile names_;  // translates each id to itself
    uint32_t clock_step_ns_;
};

}  // namespace luge::trace
