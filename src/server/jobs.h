// Work that may take longer than a request should. The page asks again until it is done, and work that nobody
// asks about any more is dropped. The latest results are kept.
#pragma once

#include <functional>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "support/progress.h"

namespace luge::server {

// Thrown while a job has no result yet.
struct NotReady {
    double fraction = 0;
};

// Runs at a low priority, so that viewports stay quick. Its destructor abandons the work and waits for it.
struct Job {
    using Result = std::shared_ptr<const void>;

    Job(std::function<Result()> work, std::chrono::steady_clock::time_point wanted_until);
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;
    ~Job() { progress.wanted_until = std::chrono::steady_clock::time_point::min(); }

    ProgressState progress;
    std::shared_future<Result> result;
};

class Jobs {
public:
    // Starts the work, unless it is known under that key. Throws NotReady, or what the work threw.
    template <typename Work, typename T = std::invoke_result_t<Work>>
    std::shared_ptr<const T> result_of(const std::string& key, const Work& work) {
        return std::static_pointer_cast<const T>(
            await(key, [work] { return std::make_shared<const T>(work()); }));
    }

private:
    Job::Result await(const std::string& key, std::function<Job::Result()> work);

    std::mutex mutex_;
    std::list<std::pair<std::string, std::shared_ptr<Job>>> jobs_;  // the one asked for last comes first
};

}  // namespace luge::server
