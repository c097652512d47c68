// Records what the kernel knows of the program: its time off the CPU, its counters and samples of its stacks.
//
// Running threads are sampled through perf_event_open where that is allowed, and by the poller otherwise.
// Blocked threads are always the poller's.
#pragma once

#include <future>
#include <thread>

#include "recorder/kernel/event_sampler.h"
#include "recorder/kernel/off_cpu.h"
#include "recorder/kernel/process_counters.h"
#include "recorder/kernel/sample_rate.h"
#include "recorder/kernel/sampler.h"
#include "recorder/kernel/thread_finder.h"
#include "recorder/polling/poller.h"

namespace luge::recorder {

struct ObserverOptions {
    int pid = 0;
    trace::KindSet kinds;
    std::optional<SampleOptions> samples;
    bool is_running = false;        // or else the process has yet to exec its program
    bool has_runtime = true;        // which holds the program back until the observer is ready
    std::vector<int> other_pids;    // that are running too
    std::vector<PerfEvent> events;  // which need samples
};

class Observer {
public:
    // The observer adds to the recording's description what it finds out, and writes that again.
    Observer(Collector& collector, ModuleCatalog& modules, trace::Recording& recording,
             const ObserverOptions& options);

    // The kernel may take 15 ms to start its reports, which passes while the program loads. Until then, the
    // program must start no thread.
    bool is_ready() const { return !opening_.valid(); }
    void wait_until_ready() const {
        if (!is_ready()) opening_.wait();
    }

    // After the rings have been drained, and before threads are retired. Returns the amount of work done that
    // justifies starting the next round soon.
    size_t catch_up();
    void retire(const trace::Track& thread) { off_cpu_.retire(thread); }
    void flush();
    // Starts the poller for a program that was running, once nothing else uses ptrace on it.
    void allow_polling();
    // Must come before anything else uses ptrace on the program.
    void stop_polling();
    void resume_polling();
    // Reads the first process's counters a last time. Call it before its pid can be reused.
    void note_end_of_first(trace::Nanos time);
    void end_threads();
    void take_over_after_fork();
    void finish(trace::Nanos time);

    // Whether the kernel still reports on any thread, traced or not.
    bool sees_threads() const { return rings_ && rings_->has_threads(); }
    const OffCpu& off_cpu() const { return off_cpu_; }
    uint64_t samples() const { return sampler_ ? sampler_->samples() : 0; }
    // By how much taking samples has slowed the run so far.
    double delay_ns() const;
    // The time in Luge's code, if there are samples enough to tell.
    std::optional<double> luges_ns() const;

private:
    void take_rings();
    void start_polling(bool interrupts);
    void check_for_unseen_kernel_time();
    size_t take_records();
    void take(const PerfRecord& record, trace::Nanos time);
    void take_polled_samples();
    void add_sample(const StackSample& sample, trace::Nanos time);
    void calibrate();
    trace::Nanos time_of(int64_t monotonic_ns) const;

    Collector& collector_;
    trace::Recording& recording_;
    const ObserverOptions options_;
    const double first_call_cost_ns_;

    std::optional<SampleRate> rate_;  // the opener makes it
    std::future<PerfRings> opening_;
    std::jthread opener_;
    std::optional<PerfRings> rings_;
    // Records and samples from beyond the collector's horizon. They wait, since their threads may not have
    // announced themselves yet.
    std::vector<PerfRecord> waiting_;
    std::vector<StackSample> polled_;
    uint64_t lost_records_ = 0;

    ThreadFinder threads_{collector_};
    OffCpu off_cpu_;
    std::optional<ProcessCounters> counters_;
    std::optional<Sampler> sampler_;
    std::optional<EventSampler> events_;
    std::optional<Poller> poller_;
    bool may_poll_ = !options_.is_running;
    size_t followed_processes_ = 1;

    // At the last check for time in the kernel.
    struct {
        trace::Nanos time = 0;
        trace::Nanos cpu_ns = 0;
        trace::Nanos sampled_ns = 0;
    } checked_;
};

}  // namespace luge::recorder
