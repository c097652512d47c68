#include "support/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace luge {

unsigned usable_cores() {
    static const unsigned cores = [] {
        cpu_set_t allowed;
        return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    }();
    return cores;
}

void parallel_for(size_t count, const std::function<void(size_t, unsigned)>& job) {
    std::atomic<size_t> next = 0;
    auto work = [&](unsigned worker) {
        try {
            for (size_t index = next++; index < count; index = next++) job(index, worker);
        } catch (...) {
            next = count;
            throw;
        }
    };
    std::vector<std::future<void>> helpers;
    try {
        for (unsigned worker = 1; worker < std::min<size_t>(count, usable_cores()); worker++)
            helpers.push_back(std::async(std::launch::async, work, worker));
    } catch (const std::system_error&) {
        // The system allows no more threads, so those that there are do all the work.
    }
    work(0);
    for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace luge
