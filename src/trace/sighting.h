// What the recorder saw of a thread's counted calls, while the thread wrote no event. It is a note of the
// innermost open call, and only version 1 has it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "trace/model.h"

namespace luge::trace {

struct TraceFile;

struct Sighting {
    enum class What : uint8_t {
        kCalling,  // the thread made these counted calls
        kStuck,    // it had entered this one, and made no other; it may have returned from it
        kCaller,   // the open call was made from within this one
    };

    What what = What::kCalling;
    Nanos delay = 0;  // from the note's time to the first look
    Nanos length = 0;
    std::vector<Count> counts;
};

// With the names of the trace. Nothing if the note makes no sense.
std::optional<Sighting> read_sighting(std::string_view note, const TraceFile& file);

}  // namespace luge::trace
