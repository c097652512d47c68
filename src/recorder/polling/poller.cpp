#include "recorder/polling/poller.h"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "recorder/polling/family.h"
#include "recorder/polling/polled_thread.h"

namespace luge::recorder {
namespace {

// With a short time slice, Linux 6.12 and later let a thread that wakes run at once, and not at the next
// tick.
void ask_for_prompt_wake_ups() {
    prctl(PR_SET_TIMERSLACK, 1);
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes{};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = 100'000;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

// The threads, by when each needs its next poll.
class PollSchedule {
public:
    explicit PollSchedule(Polling& polling) : polling_(polling) {}

    void follow(int pid) { family_.add_process(pid); }

    void add_found_threads(bool are_new) {
        for (const Family::Member member : family_.find_new(monotonic_now(), !polling_.stops.is_waiting())) {
            std::shared_ptr<PolledProcess> process = processes_[member.pid].lock();
            if (!process) processes_[member.pid] = process = std::make_shared<PolledProcess>(member.pid);
            threads_.emplace(0, std::make_unique<PolledThread>(polling_, std::move(process), member.tid,
                                                               are_new && member.is_new));
        }
        polling_.threads = threads_.size();
    }

    void poll_due_threads(int64_t time) {
        while (!threads_.empty() && threads_.begin()->first <= time)
            due_.push_back(threads_.extract(threads_.begin()));
        for (Threads::node_type& node : due_) {
            if (const std::optional<int64_t> next = node.mapped()->poll()) {
                node.key() = *next;
                threads_.insert(std::move(node));
            } else {
                retire(std::move(node.mapped()));
            }
            polling_.stops.serve();
        }
        due_.clear();
    }

    void finish() {
        for (const auto& [time, thread] : threads_) thread->finish();
    }

private:
    using Threads = std::multimap<int64_t, std::unique_ptr<PolledThread>>;

    void retire(std::unique_ptr<PolledThread> thread) {
        thread->finish();
        const Family::Member member{thread->pid(), thread->tid()};
        thread.reset();
        family_.forget(member);
        if (processes_[member.pid].expired()) processes_.erase(member.pid);
    }

    Polling& polling_;
    Family family_;
    std::map<int, std::weak_ptr<PolledProcess>> processes_;
    Threads threads_;
    std::vector<Threads::node_type> due_;
};

}  // namespace

void Poller::start() {
    if (thread_.joinable()) return;
    // With the /proc of another pid namespace, an id would mean one thread there and another to ptrace.
    std::error_code ignored;
    if (std::filesystem::read_symlink("/proc/self", ignored) != std::to_string(getpid()))
        return samples_.refuse(
            "/proc does not show Luge's pid namespace; mount it, as `unshare --mount-proc` does");
    is_stopping_ = false;
    try {
        thread_ = std::thread([this] { run(); });
    } catch (const std::system_error&) {
        samples_.refuse(
            "samples are missing, since Luge could not start a thread; raise the limit on threads");
    }
}

void Poller::stop() {
    if (!thread_.joinable()) return;
    {
        const std::scoped_lock lock(mutex_);
        is_stopping_ = true;
    }
    wake_.notify_one();
    thread_.join();
    // The kernel lets go of threads that never stopped only late in the tracer's exit.
    for (int tries = 0; tries < 10'000 && tgkill(getpid(), tid_, 0) == 0; tries++) usleep(50);
}

void Poller::follow(int pid) {
    const std::scoped_lock lock(mutex_);
    to_follow_.push_back(pid);
}

// Returns false if the poller is to stop.
bool Poller::sleep_until(int64_t time) {
    std::unique_lock lock(mutex_);
    if (time > monotonic_now())
        wake_.wait_until(lock, std::chrono::steady_clock::time_point(std::chrono::nanoseconds(time)),
                         [this] { return is_stopping_; });
    return !is_stopping_;
}

void Poller::run() try {
    tid_ = gettid();
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    prctl(PR_SET_NAME, "poller");
    ask_for_prompt_wake_ups();

    Polling polling{
        .samples = samples_, .pace = Pace(period_ns_, slowdown_, monotonic_now()), .stops = BriefStops(pid_)};
    PollSchedule schedule(polling);
    auto follow_named = [&] {
        std::unique_lock lock(mutex_);
        const std::vector<int> named = std::exchange(to_follow_, {});
        lock.unlock();
        for (const int pid : named) schedule.follow(pid);
    };
    // When the poller starts a second time, the first process has ended, and the others' earlier time has
    // been reported.
    if (!std::exchange(has_run_, true)) schedule.follow(pid_);
    follow_named();
    schedule.add_found_threads(false);
    for (int64_t next = monotonic_now(); sleep_until(polling.stops.is_waiting() ? 0 : next);) {
        if (const int64_t now = monotonic_now(); now >= next) {
            polling.pace.note_lateness(now - next);
            polling.round_start = now;
            polling.interrupts = interrupts_;
            follow_named();
            schedule.add_found_threads(true);
            schedule.poll_due_threads(now);
            next = polling.pace.next_round(monotonic_now(), polling.interrupts, polling.last_activity);
        }
        polling.stops.serve_until(next);
    }
    polling.stops.finish();
    polling.may_stop = false;
    schedule.poll_due_threads(INT64_MAX);
    schedule.finish();
} catch (const std::exception& error) {
    samples_.refuse(
        fmt::format("sampling has ended early: {}; raise the limits on memory and threads", error.what()));
}

}  // namespace luge::recorder
