// Records what the kernel knows of the program: its time off the CPU, its counters and samples of its stacks.
#pragma once

#include "recorder/collector.h"
#include "recorder/kernel/off_cpu.h"
#include "recorder/kernel/process_counters.h"
#include "recorder/kernel/sampler.h"

namespace luge::recorder {

class Observer {
public:
    // Unless it is running, the process has yet to exec its program. Throws an Error if it is to be sampled
    // and cannot be.
    Observer(Collector& collector, const ModuleCatalog& modules, const trace::Recording& recording, int pid,
             const trace::KindSet& kinds, int64_t sample_period_ns, bool is_running);

    // The kernel may take 15 ms to start its reports, which passes while the program loads. Until then, the
    // program must start no thread.
    bool is_ready() const { return !opening_.valid(); }
    void wait_until_ready() const {
        if (!is_ready()) opening_.wait();
    }
    // After the rings have been drained, and before threads are retired. Returns how many records it took.
    size_t catch_up();
    void retire(const trace::Track& thread) { off_cpu_.retire(thread); }
    void flush();
    void finish(trace::Nanos time);

    const OffCpu& off_cpu() const { return off_cpu_; }
    uint64_t samples() const { return sampler_ ? sampler_->samples() : 0; }

private:
    void take_rings();
    void take(const PerfRecord& record, trace::Nanos time,
              const std::multimap<int, const ThreadDrain*>& threads);

    Collector& collector_;
    const int64_t monotonic_start_;
    std::future<PerfRings> opening_;
    std::jthread opener_;
    std::optional<PerfRings> rings_;
    std::vector<PerfRecord> waiting_;  // for the threads that they are about to be heard of
    uint64_t lost_records_ = 0;
    OffCpu off_cpu_;
    std::optional<ProcessCounters> counters_;
    std::optional<Sampler> sampler_;
};

}  // namespace luge::recorder
