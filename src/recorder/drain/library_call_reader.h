// Reads the messages of one thread's calls that have values: library calls, and those of `--args`.
#pragma once

#include "recorder/drain/call_counts.h"
#include "recorder/drain/call_values.h"

namespace luge::recorder {

class LibraryCallReader {
public:
    LibraryCallReader(ThreadTrack& track, CallCounts& counts) : track_(track), counts_(counts) {}

    // Each returns false for a message that makes no sense.
    bool read_start(std::string_view message, trace::Nanos time);
    bool read_result(std::string_view message, trace::Nanos time);
    bool read_descriptor(std::string_view message) { return values_.describe(message); }

    void journal_fields(auto& archive) { values_.journal_fields(archive); }

private:
    bool sleeps_above(uint64_t stack);

    ThreadTrack& track_;
    CallCounts& counts_;
    CallValues values_;
};

// What a call of the C library's `syscall` is named if it waits on a futex.
trace::NameId name_of_futex_wait(FunctionTable& functions, FunctionId by_number);

}  // namespace luge::recorder
