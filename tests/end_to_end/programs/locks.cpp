// The main thread waits once for each sort of lock, which another thread holds. It prints that thread's id.
#include "../cases/case.h"

#include <semaphore.h>

#include <atomic>
#include <condition_variable>
#include <fstream>
#include <future>
#include <mutex>
#include <shared_mutex>
#include <thread>

std::mutex plain_mutex;
std::timed_mutex timed_mutex;
std::shared_mutex shared_mutex;
std::condition_variable ready;
pthread_mutex_t robust_mutex;
pthread_barrier_t meeting;
sem_t tokens;
struct {
    long entries[4];
    std::mutex mutex;
} table;
std::promise<int> promise;
std::atomic<int> held, done;

// Lets the main thread go on, and returns once that sleeps.
static void hold(int step) {
    held = step;
    for (std::string status; status.find(") S") == std::string::npos;)
        std::getline(std::ifstream("/proc/self/stat"), status);
    usleep(5000);
}

static void holder() {
    int step = 0;
    auto run = [&](auto take, auto give) {
        take();
        hold(++step);
        give();
        while (done != step) std::this_thread::yield();
    };
    auto nothing = [] {};
    printf("%d\n", gettid());
    run([] { plain_mutex.lock(); }, [] { plain_mutex.unlock(); });
    run([] { table.mutex.lock(); }, [] { table.mutex.unlock(); });
    run([] { timed_mutex.lock(); }, [] { timed_mutex.unlock(); });
    run([] { pthread_mutex_lock(&robust_mutex); }, [] { pthread_mutex_unlock(&robust_mutex); });
    run([] { shared_mutex.lock(); }, [] { shared_mutex.unlock(); });
    run([] { shared_mutex.lock_shared(); }, [] { shared_mutex.unlock_shared(); });
    run([] { flockfile(stdout); }, [] { funlockfile(stdout); });
    run(nothing, [] { ready.notify_one(); });
    run(nothing, [] { sem_post(&tokens); });
    run(nothing, [] { pthread_barrier_wait(&meeting); });
    run(nothing, [] { promise.set_value(1); });
    hold(++step);
}

FN void uncontended() {
    for (int i = 0; i < 100000; i++) {
        std::lock_guard guard(plain_mutex);
        std::shared_lock reading(shared_mutex);
        ready.notify_one();
        sem_post(&tokens);
        sem_wait(&tokens);
    }
}

int main() {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust_mutex, &attributes);
    pthread_barrier_init(&meeting, nullptr, 2);
    sem_init(&tokens, 0, 0);
    uncontended();

    std::thread other(holder);
    int step = 0;
    auto wait = [&](auto action) {
        for (step++; held != step;) std::this_thread::yield();
        action();
        done = step;
    };
    wait([] { std::lock_guard guard(plain_mutex); });
    wait([] { std::lock_guard guard(table.mutex); });
    wait([] { std::unique_lock guard(timed_mutex, std::chrono::seconds(100)); });
    wait([] { pthread_mutex_lock(&robust_mutex), pthread_mutex_unlock(&robust_mutex); });
    wait([] { std::shared_lock guard(shared_mutex); });
    wait([] { std::unique_lock guard(shared_mutex); });
    wait([] { fflush(stdout); });
    wait([] {
        std::unique_lock guard(plain_mutex);
        ready.wait(guard);
    });
    wait([] { sem_wait(&tokens); });
    wait([] { pthread_barrier_wait(&meeting); });
    wait([] { promise.get_future().wait(); });
    wait([&] { other.join(); });
}
