// Usage: waits SHAPE [WORK_US [IDLE_THREADS [DELAY_US]]]. Ordinary ways to wait, for work or within it.
// Each of 40 rounds computes for WORK_US of CPU time. DELAY_US is how long a wait holds a request up.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "../cases/case.h"

namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

constexpr int kRounds = 40;
constexpr long kPeriodUs = 12000;
long work_us = 500;
int idle_threads = 2;
long delay_us = 5000;

std::mutex mutex;
std::condition_variable has_job;
std::condition_variable has_reply;
int jobs = 0;
int replies = 0;
std::atomic<bool> is_done;
int ends[2];

long microseconds_on(clockid_t clock) {
    timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1'000'000 + time.tv_nsec / 1000;
}

long now_us() { return microseconds_on(CLOCK_MONOTONIC); }

}  // namespace

FN void compute() {
    const long end = microseconds_on(CLOCK_THREAD_CPUTIME_ID) + work_us;
    while (microseconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
        for (int i = 0; i < 20000; i++) sink = i;
}

// Rounds at a fixed rate.

FN void tick_relative() {
    const long start = now_us();
    compute();
    if (const long left = kPeriodUs - (now_us() - start); left > 0) sink = usleep(left);
}

FN void tick_with_delay() {
    const long start = now_us();
    compute();
    sink = usleep(delay_us);
    if (const long left = kPeriodUs - (now_us() - start); left > 0) sink = usleep(left);
}

FN void tick_absolute() {
    static long due = now_us();
    compute();
    due += kPeriodUs;
    const timespec time{due / 1'000'000, due % 1'000'000 * 1000};
    sink = clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, nullptr);
}

FN void tick_until() {
    static Clock::time_point due = Clock::now();
    compute();
    std::this_thread::sleep_until(due += microseconds(kPeriodUs));
}

FN void tick_poll() {
    const long start = now_us();
    compute();
    pollfd input{ends[0], POLLIN, 0};
    sink = poll(&input, 1, static_cast<int>(std::max(kPeriodUs - (now_us() - start), 0L) / 1000));
}

FN void tick_condition() {
    static Clock::time_point due = Clock::now();
    compute();
    std::unique_lock lock(mutex);
    has_reply.wait_until(lock, due += microseconds(kPeriodUs));
}

FN void tick_timer() {
    static const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    constexpr itimerspec kEvery{{0, kPeriodUs * 1000}, {0, kPeriodUs * 1000}};
    [[maybe_unused]] static const int started = timerfd_settime(timer, 0, &kEvery, nullptr);
    uint64_t times = 0;
    sink = read(timer, &times, sizeof times);
    compute();
}

// Ways for a thread to get its next job.

FN bool pop() {
    std::unique_lock lock(mutex);
    has_job.wait(lock, [] { return jobs > 0 || is_done; });
    return jobs > 0 && jobs-- > 0;
}

FN bool run_one() {
    std::unique_lock lock(mutex);
    has_job.wait(lock, [] { return jobs > 0 || is_done; });
    if (jobs == 0) return false;
    jobs--;
    lock.unlock();
    compute();
    return true;
}

FN void nap() { sink = usleep(3000); }

FN void slow_job() { sink = usleep(delay_us); }

FN bool serve_one() {
    char byte = 0;
    if (read(ends[1], &byte, 1) != 1) return false;
    compute();
    return true;
}

FN void submit() {
    const std::scoped_lock lock(mutex);
    jobs++;
    has_job.notify_one();
}

// Requests that something holds up.

FN void request_sleep() {
    compute();
    if (delay_us > 0) sink = usleep(delay_us);
}

FN void request_back_off() {
    compute();
    for (long pause = delay_us / 4; pause <= delay_us; pause *= 2) sink = usleep(pause + random() % pause);
}

FN void request_future() {
    std::async(std::launch::async, slow_job).get();
    compute();
}

FN void request_pool() {
    submit();
    std::unique_lock lock(mutex);
    has_reply.wait(lock, [] { return replies > 0; });
    replies--;
    lock.unlock();
    compute();
}

FN void request_poll() {
    char byte = 0;
    REQUIRE(write(ends[0], &byte, 1) == 1);
    for (pollfd input{ends[0], POLLIN, 0}; poll(&input, 1, 1) == 0;) {
    }
    REQUIRE(read(ends[0], &byte, 1) == 1);
    compute();
}

FN void request_read() {
    char byte = 0;
    REQUIRE(write(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1);
    compute();
}

FN void request_lock() {
    std::atomic<bool> is_held = false;
    std::thread holder([&] {
        const std::scoped_lock lock(mutex);
        is_held = true;
        slow_job();
    });
    while (!is_held) sched_yield();
    mutex.lock();
    mutex.unlock();
    holder.join();
}

FN void start_up() { sink = usleep(delay_us * 4); }

namespace {

void each_period(void (*action)()) {
    for (int round = 0; round < kRounds; round++) {
        action();
        usleep(kPeriodUs / 2);
    }
}

void answer_slowly() {
    for (char byte = 0; read(ends[1], &byte, 1) == 1;) {
        slow_job();
        REQUIRE(write(ends[1], &byte, 1) == 1);
    }
}

void reply_slowly() {
    while (pop()) {
        slow_job();
        const std::scoped_lock lock(mutex);
        replies++;
        has_reply.notify_one();
    }
}

void send_byte() { REQUIRE(write(ends[0], "", 1) == 1); }

void serve_by_epoll() {
    const int events = epoll_create1(0);
    epoll_event event{EPOLLIN, {}};
    epoll_ctl(events, EPOLL_CTL_ADD, ends[1], &event);
    while (epoll_wait(events, &event, 1, -1) == 1 && serve_one()) {
    }
}

struct Shape {
    void (*round)();             // that the main thread calls
    void (*helper)() = nullptr;  // that other threads run until the end
    bool main_sleeps = false;    // between rounds
    bool has_one_helper = false;
};

}  // namespace

int main(int argc, char** argv) {
    const std::map<std::string, Shape> shapes = {
        {"relative", {tick_relative}},
        {"delayed", {tick_with_delay}},
        {"absolute", {tick_absolute}},
        {"until", {tick_until}},
        {"timeout", {tick_poll}},
        {"timedwait", {tick_condition}},
        {"timer", {tick_timer}},
        {"pool",
         {submit,
          [] {
              while (pop()) compute();
          },
          true}},
        {"run_one",
         {submit,
          [] {
              while (run_one()) {
              }
          },
          true}},
        {"naps",
         {compute,
          [] {
              while (!is_done) nap();
          },
          true}},
        {"reader",
         {send_byte,
          [] {
              while (serve_one()) {
              }
          },
          true}},
        {"epoll", {send_byte, serve_by_epoll, true, true}},
        {"slow_jobs",
         {submit,
          [] {
              while (pop()) slow_job();
          },
          true}},
        {"sleep", {request_sleep, nullptr, true}},
        {"back_off", {request_back_off}},
        {"future", {request_future}},
        {"reply", {request_pool, reply_slowly}},
        {"poll", {request_poll, answer_slowly}},
        {"read", {request_read, answer_slowly}},
        {"lock", {request_lock}},
        {"start_up", {compute, [] { pop(); }, true}},
    };
    const Shape& shape = shapes.at(argv[1]);
    if (argc > 2) work_us = atol(argv[2]);
    if (argc > 3) idle_threads = atoi(argv[3]);
    if (argc > 4) delay_us = atol(argv[4]);
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);

    std::vector<std::thread> helpers;
    for (int count = shape.has_one_helper ? 1 : idle_threads; shape.helper != nullptr && count > 0; count--)
        helpers.emplace_back(shape.helper);
    if (strcmp(argv[1], "start_up") == 0) start_up();
    if (shape.main_sleeps) each_period(shape.round);
    for (int round = 0; !shape.main_sleeps && round < kRounds; round++) shape.round();

    mutex.lock();
    is_done = true;
    mutex.unlock();
    has_job.notify_all();
    shutdown(ends[0], SHUT_WR);
    for (std::thread& helper : helpers) helper.join();
}
