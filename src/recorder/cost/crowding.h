// How much the program gets of the cores that it wants. With half of them, a probe delays it twice as long.
#pragma once

#include <span>

#include "recorder/drain/traced_thread.h"
#include "recorder/kernel/off_cpu.h"

namespace luge::recorder {

class Crowding {
public:
    // Quick unless it is time for another poll.
    void update(Threads threads, const OffCpu& off_cpu, trace::Nanos now);
    // The program's delay for each nanosecond that it runs. Its own threads do not crowd it.
    double factor() const { return 1 / share_; }

private:
    double share_ = 1;
    trace::Nanos last_poll_ = 0;
};

}  // namespace luge::recorder
