// Reading takes memory for each level of a stack, so there is a limit on its depth.
#pragma once

#include <cstdint>

#include "support/error.h"
#include "trace/event_decoder.h"

namespace luge::trace {

// A stack of the usual 8 MB holds a quarter of this at most.
constexpr uint32_t kMostDepth = 2'000'000;

class TooDeep : public Error {
public:
    TooDeep(const Trace& trace, TrackId track);
};

// Whether the calls of an event block nest more deeply than that, found without decoding them.
bool is_too_deep(const BlockHeader& header, const EventColumns& columns);

}  // namespace luge::trace
