// Hands 600 requests to a pool of two named threads and waits for each future. Six of them compress an archive.
#include <pthread.h>

#include <condition_variable>
#include <ctime>
#include <functional>
#include <future>
#include <mutex>
#include <queue>
#include <string>
#include <thread>
#include <vector>

#define FN __attribute__((noipa))

static inline __attribute__((always_inline)) long work(long rounds) {
    long value = 3;
    for (; rounds > 0; rounds--) __asm__ volatile("imul %0, %0" : "+r"(value));
    return value;
}

FN long look_up() { return work(20000); }
FN long compress_archive() { return work(30000000); }

class Pool {
public:
    Pool() {
        for (int number = 1; number <= 2; number++) {
            threads_.emplace_back([this, number] {
                pthread_setname_np(pthread_self(), ("worker-" + std::to_string(number)).c_str());
                serve();
            });
        }
    }
    ~Pool() {
        for (size_t left = threads_.size(); left > 0; left--) submit({});
        for (std::thread& thread : threads_) thread.join();
    }

    FN void submit(std::function<void()> task) {
        const std::scoped_lock lock(mutex_);
        tasks_.push(std::move(task));
        has_task_.notify_one();
    }

private:
    FN void serve() {
        while (true) {
            std::unique_lock lock(mutex_);
            has_task_.wait(lock, [this] { return !tasks_.empty(); });
            const std::function<void()> task = std::move(tasks_.front());
            tasks_.pop();
            lock.unlock();
            if (!task) return;
            task();
        }
    }

    std::mutex mutex_;
    std::condition_variable has_task_;
    std::queue<std::function<void()>> tasks_;
    std::vector<std::thread> threads_;
};

FN long handle(Pool& pool, bool is_slow) {
    auto task = std::make_shared<std::packaged_task<long()>>(
        [is_slow] { return is_slow ? compress_archive() + 1 : look_up() + 2; });
    std::future<long> answer = task->get_future();
    pool.submit([task] { (*task)(); });
    return answer.get();
}

int main() {
    Pool pool;
    for (int request = 1; request <= 600; request++) handle(pool, request % 100 == 0);
}
