#include "recorder/kernel/observer.h"

#include <algorithm>

namespace luge::recorder {

using trace::Nanos;

Observer::Observer(Collector& collector, const ModuleCatalog& modules, const trace::Recording& recording,
                   int pid, const trace::KindSet& kinds, int64_t sample_period_ns, bool is_running)
    : collector_(collector), monotonic_start_(recording.monotonic_start), off_cpu_(collector.context) {
    if (kinds.test(static_cast<size_t>(trace::Kind::kCounter)))
        counters_.emplace(collector.context, collector.processes);
    if (sample_period_ns > 0) sampler_.emplace(collector.context, modules, sample_period_ns);
    const PerfWishes wishes{kinds.test(static_cast<size_t>(trace::Kind::kSched)), sample_period_ns,
                            is_running};
    try {
        if (sampler_) rings_.emplace(pid, wishes);
    } catch (const Error& error) {
        throw Error("cannot sample: {}", error.what());
    }
    if (sampler_ && is_running) sampler_->take_running(pid);
    if (sampler_ || !wishes.switches) return;
    std::packaged_task<PerfRings()> task([=] { return PerfRings(pid, wishes); });
    opening_ = task.get_future();
    opener_ = std::jthread([&channel = collector.context.channel, task = std::move(task)]() mutable {
        task();
        channel.ring();
    });
}

void Observer::take_rings() try {
    if (is_ready() || opening_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
    rings_ = opening_.get();
} catch (const Error& error) {
    collector_.gaps.add({.what = fmt::format("time off the CPU was not recorded: {}", error.what())});
}

size_t Observer::catch_up() {
    take_rings();
    if (counters_) counters_->read_if_due(collector_.context.now);
    if (rings_) rings_->read(waiting_);
    if (waiting_.empty()) return 0;
    // The trace's clock follows the kernel's only to within microseconds.
    const int64_t start = monotonic_start_ - collector_.context.clock.ahead_ns;
    std::ranges::stable_sort(waiting_, {}, &PerfRecord::monotonic_ns);
    const auto end =
        std::ranges::lower_bound(waiting_, collector_.horizon() + start, {}, &PerfRecord::monotonic_ns);

    std::multimap<int, const ThreadDrain*> threads;
    std::vector<int> wanted(end - waiting_.begin());
    std::transform(waiting_.begin(), end, wanted.begin(),
                   [](const PerfRecord& record) { return record.tid; });
    std::ranges::sort(wanted);
    for (const std::unique_ptr<ThreadDrain>& thread : collector_.threads) {
        if (thread->process() && collector_.processes.is_here(*thread->process()) &&
            std::ranges::binary_search(wanted, thread->track().tid))
            threads.emplace(thread->track().tid, thread.get());
    }
    for (const PerfRecord& record : std::span(waiting_.begin(), end))
        take(record, record.monotonic_ns - start, threads);
    waiting_.erase(waiting_.begin(), end);
    return wanted.size();
}

void Observer::take(const PerfRecord& record, Nanos time,
                    const std::multimap<int, const ThreadDrain*>& threads) {
    // After an exec, one id stands for two threads.
    const ThreadDrain* thread = nullptr;
    for (auto [next, end] = threads.equal_range(record.tid); next != end; ++next) {
        const Nanos start = next->second->process()->description.start;
        if (start <= time && (thread == nullptr || start >= thread->process()->description.start))
            thread = next->second;
    }
    if (record.type == PERF_RECORD_LOST) {
        if (lost_records_++ == 0)
            collector_.gaps.add(
                {.what = "the kernel dropped records, so some time off the CPU and some samples are missing",
                 .time = time});
        off_cpu_.forget_states();
    } else if (record.type != PERF_RECORD_SWITCH) {
        if (sampler_)
            sampler_->take(
                record, time,
                thread != nullptr ? *thread->process() : collector_.processes.here_or_first(record.pid));
    } else if (thread != nullptr && (record.flags & PERF_RECORD_MISC_SWITCH_OUT) != 0) {
        off_cpu_.switch_out(thread->track(), (record.flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0, time);
    } else if (thread != nullptr) {
        off_cpu_.switch_in(thread->track(), time);
    }
}

void Observer::flush() {
    off_cpu_.flush();
    if (counters_) counters_->flush();
    if (sampler_) sampler_->flush();
}

void Observer::finish(Nanos time) {
    if (counters_) counters_->read(collector_.processes.first(), time);
    for (const std::unique_ptr<ThreadDrain>& thread : collector_.threads)
        if (thread->process()) off_cpu_.finish(thread->track(), time);
    flush();
}

}  // namespace luge::recorder
