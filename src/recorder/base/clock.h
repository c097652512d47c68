// Turns the ticks in records into the trace's nanoseconds.
//
// The conversion is a line that is bent a little now and then, without a jump, to follow CLOCK_MONOTONIC.
#pragma once

#include <cstdint>

#include "channel/layout.h"
#include "trace/model.h"

namespace luge::recorder {

// Cheap to copy into a loop. Right for ticks within 2^47 of the present, which is half a day or more.
struct ClockLine {
    uint64_t origin = 0;  // ticks * 2^16, at the time `origin_steps`
    int64_t origin_steps = 0;
    int64_t steps_per_tick = 0;  // * 2^48
    int64_t step_ns = 1;
    int64_t ahead_ns = 0;  // how far the line is ahead of CLOCK_MONOTONIC at the origin

    trace::Nanos operator()(uint64_t ticks) const {
        auto since = static_cast<int64_t>((ticks << 16) - origin);
        return (origin_steps + static_cast<int64_t>((__int128_t{since} * steps_per_tick) >> 64)) * step_ns;
    }
};

// Whether LUGE_CLOCK is `monotonic`.
bool user_wants_monotonic_clock();

class Clock {
public:
    // Time 0 is now. Uses the time-stamp counter if the kernel does, unless LUGE_CLOCK is `monotonic`.
    Clock();

    channel::Clock source() const { return source_; }
    // Fills in the recording's clocks, and the estimated costs of a timed and of a counted call.
    void describe(trace::Recording& recording) const;

    // Returns the present time, and steers the line towards CLOCK_MONOTONIC.
    trace::Nanos advance();
    const ClockLine& line() const { return line_; }

private:
    struct Reading {
        uint64_t ticks;
        int64_t monotonic;
    };

    uint64_t ticks() const;
    Reading read_both() const;
    double ticks_per_ns(const Reading& now) const;
    void set_line(uint64_t ticks, double time, double ns_per_tick);

    channel::Clock source_;
    Reading start_;
    int64_t realtime_start_;
    ClockLine line_;
    trace::Nanos next_adjustment_ = 0;
};

}  // namespace luge::recorder
