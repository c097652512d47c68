// Waits between the host's threads and the queues of devices.
#pragma once

#include <map>

#include "analysis/causal/dependencies.h"

namespace luge::analysis::causal {

class DeviceWaits {
public:
    explicit DeviceWaits(Dependencies& found) : found_(found) {}

    // For a call of the host, or an operation on a queue.
    void add(const Call& call);

private:
    using Launch = std::pair<trace::ProcessId, int64_t>;

    void add_operation(const Call& call, const Launch& launch);

    Dependencies& found_;
    std::map<Launch, Point> launches_;  // whose operations are still to come
    std::map<TrackId, Nanos> idle_since_;
    std::map<trace::ProcessId, Point> last_done_;
};

}  // namespace luge::analysis::causal
