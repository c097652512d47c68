// Threads that help to drain rings. They start when first needed and then stay, with their compressors.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace luge::recorder {

class WorkerPool {
public:
    using Job = std::function<void(size_t index, unsigned worker)>;

    // Runs the job for each index below `count` on up to `workers` threads. Worker 0 is the caller.
    void run(size_t count, unsigned workers, const Job& job);
    // Ends the threads, which start again when they are next needed.
    void end_threads() { helpers_.clear(); }

private:
    void help(const std::stop_token& stop, unsigned worker);
    void work(unsigned worker);

    std::mutex mutex_;
    std::condition_variable_any wanted_;
    std::condition_variable done_;
    const Job* job_ = nullptr;
    size_t count_ = 0;
    std::atomic<size_t> next_ = 0;
    unsigned vacancies_ = 0;
    unsigned working_ = 0;
    std::vector<std::jthread> helpers_;
};

}  // namespace luge::recorder
