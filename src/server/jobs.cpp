#include "server/jobs.h"

#include <unistd.h>

#include <algorithm>

namespace luge::server {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kWaitInRequest = 150ms;
constexpr auto kWaitForNextRequest = 2s;
constexpr size_t kKeptJobs = 24;
constexpr int kNiceness = 10;

}  // namespace

Job::Job(std::function<Result()> work, Clock::time_point wanted_until) {
    progress.wanted_until = wanted_until;
    result = std::async(std::launch::async, [this, work = std::move(work)] {
        // On Linux this holds for the thread, and those that it starts.
        std::ignore = nice(kNiceness);
        ProgressState::of_this_thread = &progress;
        return work();
    });
}

Job::Result Jobs::await(const std::string& key, std::function<Job::Result()> work) {
    std::shared_ptr<Job> job;
    decltype(jobs_) dropped;  // destroyed outside the lock, since that waits for their work
    {
        std::lock_guard lock(mutex_);
        auto known = std::ranges::find(jobs_, key, &decltype(jobs_)::value_type::first);
        const Clock::time_point until = Clock::now() + kWaitForNextRequest;
        if (known == jobs_.end())
            known = jobs_.emplace(known, key, std::make_shared<Job>(std::move(work), until));
        jobs_.splice(jobs_.begin(), jobs_, known);
        if (jobs_.size() > kKeptJobs) dropped.splice(dropped.end(), jobs_, std::prev(jobs_.end()));
        job = known->second;
        job->progress.wanted_until = until;
    }
    if (job->result.wait_for(kWaitInRequest) != std::future_status::ready)
        throw NotReady{job->progress.fraction};
    auto forget = [&] {
        std::lock_guard lock(mutex_);
        jobs_.remove_if([&](const auto& each) { return each.second == job; });
    };
    try {
        return job->result.get();
    } catch (const Abandoned&) {
        forget();
        throw NotReady();
    } catch (...) {
        forget();
        throw;
    }
}

}  // namespace luge::server
