// A processor has few counters. Where more events want them, the kernel has them take turns, and each event
// misses what happens during the turns of the others. Its samples are scaled up to make good for that.
#pragma once

#include <cstdint>

namespace luge::recorder {

class Multiplexing {
public:
    // The time for which the threads have run so far, and the part of it in which the event had a counter.
    void update(uint64_t enabled_ns, uint64_t running_ns);
    // For the samples since the last update. It follows the recent past, since other users of the counters
    // come and go.
    double scale() const {
        return recent_running_ns_ > 0 && recent_enabled_ns_ > recent_running_ns_
                   ? recent_enabled_ns_ / recent_running_ns_
                   : 1;
    }
    // The share of all time in which the event had a counter.
    double coverage() const;

private:
    uint64_t enabled_ns_ = 0;
    uint64_t running_ns_ = 0;
    double recent_enabled_ns_ = 0;
    double recent_running_ns_ = 0;
};

}  // namespace luge::recorder
