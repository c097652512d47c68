#include "recorder/kernel/observer.h"

#include <sys/rseq.h>

#include <algorithm>

#include "support/error.h"
#include "support/parallel.h"

namespace luge::recorder {
namespace {

using trace::Nanos;

constexpr std::string_view kByPerf = "perf_event";
constexpr std::string_view kByPtrace = "ptrace";
// That many waiting samples would soon fill a small ring.
constexpr size_t kSamplesWorthARound = 16;
constexpr uint64_t kSamplesForAnEstimate = 100;
// The cost that a tight loop gave counts as much as this much sampled time in the probes.
constexpr double kCalibrationPriorNs = 2e6;

constexpr Nanos kKernelCheckIntervalNs = 20'000'000;
constexpr int64_t kSamplesForKernelCheck = 40;
constexpr double kMostUnseenShare = 0.15;

}  // namespace

Observer::Observer(Collector& collector, ModuleCatalog& modules, trace::Recording& recording,
                   const ObserverOptions& options)
    : collector_(collector),
      recording_(recording),
      options_(options),
      first_call_cost_ns_(recording.timed_call_cost_ns),
      off_cpu_(collector.context()) {
    if (options.kinds.test(static_cast<size_t>(trace::Kind::kCounter)))
        counters_.emplace(collector.context(), collector.processes());
    PerfOptions perf_options{.switches = options.kinds.test(static_cast<size_t>(trace::Kind::kSched)),
                             .is_running = options.is_running,
                             .starts_at_exec = !options.has_runtime,
                             .other_pids = options.other_pids};
    if (options.samples) sampler_.emplace(collector.context(), modules, options.samples->period_ns > 0);
    if (!sampler_ && !perf_options.switches) return;
    if (sampler_ && !options.events.empty())
        events_.emplace(collector.context(), *sampler_, threads_,
                        EventRings(options.pid, options.events, perf_options, options.samples->period_ns),
                        options.has_runtime, options.samples->thins_long_runs);
    std::packaged_task<PerfRings()> task([this, perf_options]() mutable {
        if (options_.samples) rate_.emplace(*options_.samples).configure(perf_options);
        return PerfRings(options_.pid, perf_options);
    });
    opening_ = task.get_future();
    opener_ = start_or_run([&channel = collector.context().channel, task = std::move(task)]() mutable {
        task();
        channel.ring();
    });
    if (!options.has_runtime || events_) wait_until_ready();
}

void Observer::take_rings() {
    if (is_ready() || opening_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
    try {
        rings_ = opening_.get();
        recording_.has_switches = options_.kinds.test(static_cast<size_t>(trace::Kind::kSched));
    } catch (const Error& error) {
        if (events_)
            collector_.context().gaps.add(
                {.what = fmt::format("the --events could not be attributed: {}", error.what())});
        events_.reset();
        if (!sampler_)
            collector_.context().gaps.add(
                {.what = fmt::format("time off the CPU was not recorded: {}", error.what()),
                 .spares_functions = true});
    }
    if (sampler_ && rings_ && options_.has_runtime) {
        sampler_->regions().take_running(options_.pid);
        for (int pid : options_.other_pids) sampler_->regions().take_running(pid);
    }
    if (sampler_) start_polling(!rings_);
    collector_.context().writer.write(recording_);
}

void Observer::start_polling(bool interrupts) {
    recording_.sampler = interrupts ? kByPtrace : kByPerf;
    poller_.emplace(options_.pid, Poller::Options{interrupts, options_.samples->period_ns,
                                                  options_.samples->most_slowdown});
    for (int pid : options_.other_pids) poller_->follow(pid);
    if (may_poll_) poller_->start();
}

void Observer::allow_polling() {
    if (!std::exchange(may_poll_, true) && poller_) poller_->start();
}

// Without privileges, the kernel drops the samples that hit it. That is bearable only while they are few.
void Observer::check_for_unseen_kernel_time() {
    const Nanos now = collector_.context().now;
    if (!rings_ || rings_->samples_kernel() || now - checked_.time < kKernelCheckIntervalNs) return;
    checked_.time = now;
    const Nanos cpu_ns = rings_->cpu_time() - checked_.cpu_ns;
    if (cpu_ns < std::max(kKernelCheckIntervalNs, kSamplesForKernelCheck * rate_->period_at(now))) return;
    const Nanos sampled_ns = rate_->sampled_ns() - checked_.sampled_ns;
    checked_ = {now, checked_.cpu_ns + cpu_ns, rate_->sampled_ns()};
    if (static_cast<double>(cpu_ns - sampled_ns) < kMostUnseenShare * static_cast<double>(cpu_ns)) return;
    rings_->end_samples();
    poller_->start_interrupting();
    recording_.sampler = kByPtrace;
    collector_.context().writer.write(recording_);
}

// The trace's clock follows the kernel's only to within microseconds.
Nanos Observer::time_of(int64_t monotonic_ns) const {
    return monotonic_ns - recording_.monotonic_start + collector_.context().clock.ahead_ns;
}

size_t Observer::catch_up() {
    take_rings();
    threads_.begin_round();
    if (counters_) counters_->read_if_due(collector_.context().now);
    const size_t work = take_records();
    if (!poller_) return work;
    take_polled_samples();
    sampler_->regions().end_round();
    if (rings_ && recording_.sampler == kByPerf) {
        rate_->adjust(*rings_, collector_.context().now);
        if (waiting_.size() < kSamplesWorthARound) check_for_unseen_kernel_time();
    }
    if (std::exchange(followed_processes_, collector_.processes().count()) != collector_.processes().count())
        for (const trace::Process* process : collector_.processes().running_here())
            poller_->follow(process->pid);
    return work;
}

size_t Observer::take_records() {
    if (rings_) rings_->read(waiting_);
    if (events_) events_->read(waiting_);
    std::ranges::stable_sort(waiting_, {}, &PerfRecord::monotonic_ns);
    size_t samples = 0;
    auto next = waiting_.begin();
    for (; next != waiting_.end() && time_of(next->monotonic_ns) < collector_.horizon(); ++next) {
        take(*next, time_of(next->monotonic_ns));
        samples += next->type == PERF_RECORD_SAMPLE;
    }
    if (events_) events_->end_round();
    const size_t taken = next - waiting_.begin();
    waiting_.erase(waiting_.begin(), next);
    return samples < kSamplesWorthARound ? taken - samples : taken;
}

void Observer::take(const PerfRecord& record, Nanos time) {
    if (record.type == PERF_RECORD_LOST) {
        if (lost_records_++ == 0)
            collector_.context().gaps.add(
                {.what = "the kernel dropped records, so some time off the CPU or some samples are missing",
                 .time = time,
                 .spares_functions = true});
        off_cpu_.forget_states();
    } else if (record.type == PERF_RECORD_SAMPLE) {
        if (std::optional<StackSample> sample = read_sample(record); sample && rate_->weigh(*sample, time))
            add_sample(*sample, time);
    } else if (EventRings::is_event(record)) {
        if (events_) events_->take(record, time);
    } else if (record.type != PERF_RECORD_SWITCH) {
        if (sampler_) sampler_->regions().take(record);
        // After attaching, the processes that have no runtime yet exec without it too.
        if (std::optional<std::string> name = read_exec(record);
            name && options_.has_runtime && !options_.is_running)
            collector_.processes().unseen_execs().note_kernels_exec(record.pid, std::move(*name), time);
    } else if (const TracedThread* thread = threads_.find(record.pid, record.tid, time).thread) {
        if ((record.flags & PERF_RECORD_MISC_SWITCH_OUT) != 0)
            off_cpu_.switch_out(thread->track.description(),
                                (record.flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0, time);
        else
            off_cpu_.switch_in(thread->track.description(), time);
    }
}

void Observer::take_polled_samples() {
    poller_->take(polled_);
    std::erase_if(polled_, [&](const StackSample& sample) {
        const Nanos time = time_of(sample.monotonic_ns);
        if (time < collector_.horizon()) add_sample(sample, time);
        return time < collector_.horizon();
    });
    if (std::optional<std::string> refusal = poller_->take_refusal())
        collector_.context().gaps.add({.what = std::move(*refusal), .spares_functions = true});
}

void Observer::add_sample(const StackSample& sample, Nanos time) {
    if (const ThreadFinder::Found found = threads_.find(sample.pid, sample.tid, time);
        found.process != nullptr) {
        const std::optional<trace::NameId> innermost = sampler_->add(sample, time, *found.process, found.tid);
        if (innermost && trace::is_on_cpu(sample.state)) rate_->note_function(*innermost);
    }
}

// Among a program's own code, probes miss caches and predictors that they hit in a tight loop.
void Observer::calibrate() {
    uint64_t calls = collector_.cost_of_ended_threads().probed_calls;
    for (const TracedThread* thread : collector_.threads()) calls += thread->track.cost().probed_calls;
    // Where every record takes the slow path, samples do not tell it from the rest of the runtime.
    if (sampler_->probes_ns() < kCalibrationPriorNs || recording_.clock != "tsc" || __rseq_size == 0) return;
    recording_.timed_call_cost_ns = (sampler_->probes_ns() + kCalibrationPriorNs) /
                                    (static_cast<double>(calls) + kCalibrationPriorNs / first_call_cost_ns_);
    collector_.context().writer.write(recording_);
}

// Threads that run side by side pay at the same time.
double Observer::delay_ns() const {
    if (!poller_) return 0;
    const double share = recording_.sampler == kByPerf
                             ? rate_->slowdown()
                             : Poller::slowdown_for(options_.samples->most_slowdown);
    return std::min(sampler_->cost_ns(), share * static_cast<double>(collector_.context().now));
}

std::optional<double> Observer::luges_ns() const {
    return samples() >= kSamplesForAnEstimate ? std::optional(sampler_->luges_ns()) : std::nullopt;
}

void Observer::flush() {
    off_cpu_.flush();
    if (counters_) counters_->flush();
    if (!sampler_) return;
    sampler_->flush();
    calibrate();
}

void Observer::stop_polling() {
    may_poll_ = !options_.is_running;
    if (poller_) poller_->stop();
}

void Observer::resume_polling() {
    if (!poller_) return;
    for (const trace::Process* process : collector_.processes().running_here()) poller_->follow(process->pid);
    poller_->start();
}

void Observer::note_end_of_first(Nanos time) {
    if (counters_) counters_->read(collector_.processes().first(), time);
}

void Observer::end_threads() {
    opener_ = {};
    take_rings();
    stop_polling();
}

void Observer::take_over_after_fork() {
    if (events_) events_->rings().unmap_after_fork();
    if ((rings_ && !rings_->map_after_fork()) || (events_ && !events_->rings().map_again()))
        collector_.context().gaps.add(
            {.what = "the kernel's records could not be read in the background, so samples and "
                     "time off the CPU are missing",
             .time = collector_.context().now,
             .spares_functions = true});
}

void Observer::finish(Nanos time) {
    for (const TracedThread* thread : collector_.threads())
        off_cpu_.finish(thread->track.description(), time);
    if (events_) events_->finish();
    flush();
}

}  // namespace luge::recorder
