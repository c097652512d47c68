// Runs independent jobs on the cores that this process may use.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <system_error>
#include <thread>

namespace luge {

unsigned usable_cores();

// Calls job(index, worker) for each index below count, handing the indices out in order. `worker` is below
// usable_cores(), and no two jobs run at once with the same one. The first exception is thrown again here.
void parallel_for(size_t count, const std::function<void(size_t index, unsigned worker)>& job);

// Runs the job on a new thread, or at once on this one if the system allows no more.
template <typename Job>
std::jthread start_or_run(Job job) {
    const auto shared = std::make_shared<Job>(std::move(job));
    try {
        return std::jthread([shared] { (*shared)(); });
    } catch (const std::system_error&) {
        (*shared)();
        return {};
    }
}

}  // namespace luge
