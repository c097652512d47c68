// Runs independent jobs on the cores that this process may use.
#pragma once

#include <cstddef>
#include <functional>

namespace luge {

unsigned usable_cores();

// Calls job(index, worker) for each index below count, handing the indices out in order. `worker` is below
// usable_cores(), and no two jobs run at once with the same one. The first exception is thrown again here.
void parallel_for(size_t count, const std::function<void(size_t index, unsigned worker)>& job);

}  // namespace luge
