#include "recorder/drain/worker_pool.h"

namespace luge::recorder {

void WorkerPool::run(size_t count, unsigned workers, const Job& job) {
    try {
        while (helpers_.size() + 1 < workers)
            helpers_.emplace_back(
                [this, worker = helpers_.size() + 1](const std::stop_token& stop) { help(stop, worker); });
    } catch (const std::system_error&) {
        workers = helpers_.size() + 1;  // the system allows no more threads
    }
    std::unique_lock lock(mutex_);
    job_ = &job;
    count_ = count;
    next_ = 0;
    vacancies_ = workers - 1;
    lock.unlock();
    for (unsigned helper = 1; helper < workers; helper++) wanted_.notify_one();
    work(0);
    lock.lock();
    vacancies_ = 0;  // a helper that has not got a core yet is not waited for
    done_.wait(lock, [this] { return working_ == 0; });
}

void WorkerPool::help(const std::stop_token& stop, unsigned worker) {
    std::unique_lock lock(mutex_);
    while (wanted_.wait(lock, stop, [this] { return vacancies_ > 0; })) {
        vacancies_--;
        working_++;
        lock.unlock();
        work(worker);
        lock.lock();
        if (--working_ == 0) done_.notify_one();
    }
}

void WorkerPool::work(unsigned worker) {
    for (size_t index = next_++; index < count_; index = next_++) (*job_)(index, worker);
}

}  // namespace luge::recorder
