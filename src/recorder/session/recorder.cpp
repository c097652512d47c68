#include "recorder/session/recorder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "recorder/base/cpu_limits.h"
#include "recorder/drain/heap_log.h"
#include "recorder/drain/library_call_reader.h"
#include "recorder/modules/adapters.h"
#include "recorder/processes/progress.h"
#include "support/parallel.h"
#include "support/placeholders.h"
#include "trace/folder.h"
#include "trace/heap/cut.h"

namespace luge::recorder {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds kShortestSleep = 300us;
// While only a few records come, a round costs more than they do. No thread wakes the recorder from such a
// sleep.
constexpr std::chrono::nanoseconds kLongestBriefSleep = 1200us;
constexpr size_t kFewRecords = 1024;
constexpr std::chrono::nanoseconds kLongestSleep = 20ms;
constexpr trace::Nanos kFlushIntervalNs = 500'000'000;
constexpr trace::Nanos kShortestFlushIntervalNs = 20'000'000;
constexpr size_t kRecordsWithoutPause = 32 << 10;
constexpr trace::Nanos kChildsStartNs = 200'000'000;
constexpr int kMostClosingRounds = 1000;  // a full ring takes four, unless its times are garbage

// A window is cut between blocks, so these two keep blocks small beside it.
trace::Nanos flush_interval_for(const std::optional<trace::Window>& window) {
    if (!window || window->duration == 0) return kFlushIntervalNs;
    return std::clamp(window->duration / 4, kShortestFlushIntervalNs, kFlushIntervalNs);
}

// Only the heap events from before the latest flush can be replayed: by a cut, or before the recording ends.
uint64_t heap_flush_bytes_for(const std::optional<trace::Window>& window) {
    constexpr uint64_t kUsual = 2 << 20;
    return window && window->bytes > 0 ? std::min(kUsual, window->bytes / trace::kWindowOverHeapEvents)
                                       : kUsual;
}

size_t block_events_for(const trace::Window& window, size_t usual) {
    constexpr size_t kBytesForAnEventInABlock = 128;
    constexpr size_t kLeast = 4096;
    return window.bytes == 0 ? usual : std::clamp(window.bytes / kBytesForAnEventInABlock, kLeast, usual);
}

// Samples give more of the profile than probes do, for their cost.
std::optional<SampleOptions> sample_options(const RecorderOptions& options) {
    constexpr double kShareOfBudget = 0.8;
    if (!options.sample_period_ns) return std::nullopt;
    SampleOptions sampling{.period_ns = *options.sample_period_ns,
                           .thins_long_runs = !options.window || options.window->keeps_sums};
    // A run that times every call is several times slower anyway, and leaves few samples to the program.
    if (!options.demote) sampling.most_slowdown *= 2;
    if (options.budget)
        sampling.most_slowdown = std::min(sampling.most_slowdown, kShareOfBudget * *options.budget);
    return sampling;
}

bool may_demote(const RecorderOptions& options) {
    return (options.demote && !options.scope.is_narrow()) || options.budget;
}

trace::Recording describe_recording(const Clock& clock, const RecorderOptions& options) {
    trace::Recording recording{.luge_version = LUGE_VERSION,
                               .host = host_name(),
                               .command = options.luge_command,
                               .is_narrow = options.scope.is_narrow(),
                               .has_callers = may_demote(options),
                               .cpu_quota = cpu_quota()};
    clock.describe(recording);
    return recording;
}

}  // namespace

Recorder::Recorder(RecorderOptions options)
    : recording_(describe_recording(clock_, options)),
      writer_(options.file, recording_),
      file_(std::make_shared<const File>(trace::open_own_file(options.file, O_RDONLY))),
      channel_(options.file.parent_path(), clock_.source()),
      journal_(journal_path(channel_.path())),
      collector_(writer_, channel_, journal_),
      modules_(options.selection, channel_, collector_.context().functions, writer_,
               collector_.context().gaps, journal_),
      cost_policy_({options.demote && !options.scope.is_narrow(), options.budget}, collector_,
                   recording_.timed_call_cost_ns, clock_.line()),
      job_(std::move(options.job)),
      triggers_(std::move(options.triggers), collector_.context().functions, collector_.context().labels),
      meters_(cost_policy_.needs_meters() || !triggers_.empty() ? usable_cores() : 0,
              CallMeter(!triggers_.empty())),
      snapshot_responder_(channel_),
      flush_interval_(flush_interval_for(options.window)),
      delay_(options.delay) {
    collector_.dispatcher().answer_from(modules_);
    channel::Control& control = channel_.control();
    collector_.context().scope = options.scope;
    collector_.context().notes_callers = may_demote(options);
    // The gate of --inside (runtime/x86_64/gate.S) would hide costs from a budget, and would not open for a
    // captured call or for one that began before Luge attached.
    control.is_gated = options.scope.needs_root && !options.budget && options.selection.arguments.empty() &&
                       options.selection.library_calls.empty() && !options.selection.is_running;
    writer_.discard_events(delay_ > 0);
    for (std::string& limit : options.limits) add_gap(std::move(limit), true);
    for (unsigned kind = 0; kind < trace::kKnownKinds; kind++)
        if (trace::comes_from_program(static_cast<trace::Kind>(kind)))
            control.kinds |= uint32_t{options.selection.kinds[kind]} << kind;
    publish_adapters(options.selection.adapter_folder, options.selection.kinds, control);
    control.is_sampling = options.sample_period_ns.has_value();
    if (options.observed_pid != 0)
        observer_.emplace(collector_, modules_, recording_,
                          ObserverOptions{options.observed_pid, options.selection.kinds,
                                          sample_options(options), options.selection.is_running,
                                          options.has_runtime, options.other_observed_pids, options.events});
    if (!job_ || job_->rank == 0) modules_.on_long_planning(options.on_long_planning);
    if (options.window) {
        writer_.write(*options.window);
        collector_.context().block_events =
            block_events_for(*options.window, collector_.context().block_events);
        collector_.context().marks_quiet_threads = options.window->keeps_sums;
        compactor_.emplace(options.file, *options.window, options.copy_window, writer_, file_);
    }
    if (const std::optional<HeapOptions>& heap = options.selection.heap) {
        control.heap_interval = heap->interval;
        collector_.start_heap().start(heap->interval);
        heap_counter_.emplace(collector_.context(), heap->interval, options.window);
        flush_bytes_ = heap_flush_bytes_for(options.window);
    }
    if (options.window && !triggers_.empty()) snapshots_.emplace(triggers_, options.most_snapshots);
    writer_.write(trace::Channel{channel_.path(), getpid()});
    const RecordingStamp stamp{channel::kMagic, recording_.monotonic_start};
    journal_.set(Journal::Topic::kRecording, 0,
                 Packer().add(stamp, std::filesystem::absolute(options.file).string()).take());
    commit();
}

void Recorder::begin(int pid, std::vector<std::string> command) {
    collector_.processes().add_first(pid, std::move(command), 0);
    if (job_) collector_.processes().set_rank_of_first(job_->rank, job_->ranks);
}

const LoadedModule* Recorder::add_module(int pid, const std::filesystem::path& path,
                                         const std::filesystem::path& readable,
                                         const channel::ModuleLoad& load) {
    const LoadedModule* module = modules_.add(path, readable, load);
    if (module != nullptr) collector_.processes().add_module_to(pid, module->description.id, load.bias);
    return module;
}

void Recorder::get_ready(size_t threads) {
    for (; start_ != 0 && modules_.is_planning(); std::this_thread::sleep_for(kShortestSleep)) run_round();
    modules_.finish_planned(true);
    if (observer_) observer_->wait_until_ready();
    channel_.expect_threads(threads);
    channel_.refill_free_buffers();
    if (start_ != 0) return;
    start_ = clock_.advance();
    cost_policy_.start(start_);
    commit();
}

void Recorder::add_open_calls(int tid, const std::vector<OpenCall>& calls,
                              std::vector<trace::Argument> wait) {
    ParkedFrames open;
    FunctionTable& functions = collector_.context().functions;
    auto is_library_call = [&](const OpenCall& call) {
        return functions.signature(call.function) != nullptr &&
               !functions.signature(call.function)->name.empty();
    };
    for (OpenCall call : calls) {
        // Of those that call each other, the outermost is the one that the program knows.
        if (!open.calls.empty() && is_library_call(open.calls.back()) && is_library_call(call)) continue;
        if (!collector_.context().scope.admits(open.calls.size(), functions.is_root(call.function))) continue;
        const bool is_futex_wait = is_library_call(call) && functions.signature(call.function)->shape.role ==
                                                                channel::CallRole::kCallsByNumber;
        call.name =
            is_futex_wait ? name_of_futex_wait(functions, call.function) : functions.name(call.function);
        open.calls.push_back(call);
        open.frames.push_back({.name = call.name});
    }
    const bool is_wait_open = !open.calls.empty() && is_library_call(open.calls.back());
    collector_.dispatcher().expect_open_calls(tid, {std::move(open), std::move(wait), is_wait_open});
}

Summary Recorder::record(const std::function<std::optional<ProgramEnd>()>& has_ended) {
    record_program(has_ended);
    return finish();
}

void Recorder::record_program(const std::function<std::optional<ProgramEnd>()>& has_ended) {
    if (observer_) observer_->allow_polling();
    std::optional<ProgramEnd> end;
    run_until([&] { return (end = has_ended()).has_value(); });
    catch_up();
    program_end_ = end_;
    collector_.processes().note_end_of_first(*end, end_);
    if (observer_) observer_->note_end_of_first(collector_.context().now);
}

bool Recorder::record_descendants(const std::function<bool()>& gives_up) {
    // One that is in `exec` has no channel mapped, and the process table needs a round to learn of it.
    if (!has_descendants()) run_round();
    for (bool has_given_up = false; has_descendants();) {
        if (has_given_up) return false;
        if (observer_) observer_->resume_polling();
        run_until([&] { return !has_descendants() || (has_given_up = gives_up()); });
        catch_up();
    }
    return true;
}

bool Recorder::has_descendants() const {
    return collector_.processes().has_living() || (observer_ && observer_->sees_threads()) ||
           channel_.is_mapped_elsewhere().value_or(collector_.has_rings()) ||
           collector_.processes().awaits_spawned(collector_.context().now - kChildsStartNs);
}

void Recorder::prepare_for_fork() {
    modules_.finish_planned(true);
    next_flush_ = 0;
    run_round();
    modules_.finish_planned(true);
    if (observer_) observer_->end_threads();
    if (heap_counter_) heap_counter_->catch_up();
    if (compactor_) compactor_->wait_for_threads();
    if (snapshots_) snapshots_->end_thread();
    collector_.end_workers();
}

void Recorder::take_over_after_fork() {
    if (observer_) observer_->take_over_after_fork();
    channel_.take_over_after_fork();
    writer_.write(trace::Channel{channel_.path(), getpid()});
    commit();
}

Summary Recorder::summary_so_far() const {
    Summary summary{.program = collector_.processes().first(),
                    .duration = program_end_ - start_,
                    .processes = collector_.processes().count(),
                    .killed = collector_.processes().killed(),
                    .file = file_->present_path(),
                    .gaps = collector_.context().gaps.first(),
                    .write_failure = writer_.failure()};
    for (const trace::Process* process : collector_.processes().running_here())
        summary.running_pids.push_back(process->pid);
    return summary;
}

void Recorder::run_until(const std::function<bool()>& is_over) {
    for (std::chrono::nanoseconds pause = kShortestSleep;;) {
        const uint32_t doorbell = channel_.doorbell();
        if (is_over()) return;
        const size_t records = run_round();
        pause = records > kFewRecords ? kShortestSleep
                                      : std::min(pause * 2, records > 0 ? kLongestBriefSleep : kLongestSleep);
        if (records < kRecordsWithoutPause)
            channel_.sleep(doorbell, pause,
                           pause > kLongestBriefSleep || (records == 0 && pause > kShortestSleep));
    }
}

size_t Recorder::run_round() {
    const uint32_t requests = channel_.snapshot_requests();  // before the time, which must not be earlier
    const trace::Nanos now = clock_.advance();
    snapshot_responder_.note_requests(requests, now);
    for (ThreadBuffer* buffer : channel_.take_started()) collector_.add_thread(*buffer);
    size_t records = collector_.drain(now, clock_.line(), meters_);
    if (observer_) records += observer_->catch_up();
    modules_.finish_planned();
    const std::vector<const TracedThread*> ended = collector_.retire_ended_threads(now);
    collector_.retire_ended_processes();
    act_on_meters(now);

    for (const TracedThread* thread : ended) {
        modules_.forget(thread->buffer.header());
        if (!thread->track.has_started()) continue;
        if (compactor_) {
            trace::Track track = thread->track.description();
            track.ended = thread->track.time();
            writer_.write(track);
        }
        if (observer_) observer_->retire(thread->track.description());
    }
    save();

    collector_.release_saved(channel_);
    modules_.answer_waiting(observer_ && !observer_->is_ready());
    channel_.refill_free_buffers();
    // A cut could take what a snapshot is for out of the file, before that has got hold of it.
    if (compactor_ && !snapshot_responder_.waits() && !(snapshots_ && snapshots_->waits())) keep_to_window();
    return records;
}

void Recorder::act_on_meters(trace::Nanos now) {
    if (!triggers_.empty()) {
        std::vector<CallMeter::Call> slow = triggers_.find_slow_calls(meters_);
        // A call that never reaches the file must not push out one that has.
        if (snapshots_ && delay_ == 0 && !writer_.failure()) snapshots_->consider(std::move(slow));
    }
    const RoundOfCalls round{now, meters_, collector_.threads(), triggers_.matched_names()};
    cost_policy_.review(round, observer_ ? &observer_->off_cpu() : nullptr,
                        observer_ ? observer_->delay_ns() : 0);
    for (CallMeter& meter : meters_) meter.end_round();
}

void Recorder::save() {
    const bool is_asked = snapshot_responder_.is_due(collector_.horizon());
    const bool has_slow_call = snapshots_ && snapshots_->is_due(collector_.horizon());
    // Writing everything out now and then lets the trace be read while it grows.
    const bool ends_delay = delay_ > 0 && collector_.horizon() >= start_ + delay_;
    const bool all = is_asked || has_slow_call || ends_delay || collector_.context().now >= next_flush_ ||
                     (heap_counter_ && collector_.context().heap->unsettled_bytes() > flush_bytes_);
    if (all) next_flush_ = collector_.context().now + flush_interval_;
    if (all && observer_) observer_->flush();
    collector_.checkpoint(all);
    if (all && heap_counter_ && delay_ > 0) collector_.context().heap->take_written();
    if (all && heap_counter_) heap_counter_->follow(collector_.horizon());
    if (ends_delay) {
        delay_ = 0;
        writer_.discard_events(false);
        collector_.restart();
    }
    if (all || journal_.has_changes()) commit();
    if (is_asked) snapshot_responder_.answer(written());
    if (has_slow_call) capture_slow_calls();
}

void Recorder::capture_slow_calls() {
    if (writer_.failure())
        snapshots_->forget_waiting();
    else
        snapshots_->capture(written(), compactor_->path());
}

void Recorder::keep_to_window() {
    if (!compactor_->has_copy()) return compactor_->start_if_due(written());
    writer_.flush();
    if (std::optional<uint64_t> copy_bytes = compactor_->complete_copy()) {
        commit(*copy_bytes);
        compactor_->put_copy_in_place();
    }
}

trace::FilePrefix Recorder::written() const { return {file_, writer_.bytes_written(), collector_.horizon()}; }

void Recorder::commit(uint64_t copy_bytes) {
    // After a failed write, a salvage could only add to a file that lacks what came before.
    if (writer_.failure()) journal_.erase(Journal::Topic::kRecording, 0);
    writer_.flush();
    const Progress progress{.trace_bytes = writer_.bytes_written(),
                            .cuts = compactor_ ? compactor_->window().cuts : 0,
                            .copy_bytes = copy_bytes,
                            .clock = clock_.line(),
                            .now = collector_.context().now,
                            .next_name = collector_.context().functions.next_name(),
                            .next_track = collector_.context().next_track,
                            .last_fiber = collector_.context().fibers,
                            .next_process = static_cast<trace::ProcessId>(collector_.processes().count()),
                            .first_process = collector_.processes().first().id,
                            .scope = collector_.context().scope};
    journal_.set(Journal::Topic::kProgress, 0, Packer().add(progress).take());
    journal_.commit();
}

void Recorder::catch_up() {
    const trace::Nanos end = end_ = clock_.advance();
    stop_polling();
    // Descendants may write on, so this cannot wait for the rings to be empty.
    for (int round = 0; round < kMostClosingRounds && collector_.horizon() <= end; round++) run_round();
    // A daemon's parent may end before its child has had a core.
    while (collector_.dispatcher().awaits_child(collector_.context().now - kChildsStartNs)) {
        channel_.sleep(channel_.doorbell(), kShortestSleep, false);
        run_round();
        if (collector_.context().now > end + kChildsStartNs) break;
    }
}

Summary Recorder::finish() {
    if (observer_) observer_->finish(collector_.context().now);
    if (delay_ > 0)
        add_gap("the recording ended during the --delay, so it has no calls; choose a shorter one");
    std::optional<BudgetSummary> budget = cost_policy_.finish(end_);
    if (heap_counter_) {
        for (TracedThread* thread : collector_.threads()) thread->heap.write_out();
        if (delay_ == 0) heap_counter_->finish(collector_.context().now);
    }
    Summary summary = collector_.finish(recording_, collector_.context().now);
    summary.budget = std::move(budget);
    if (heap_counter_) summary.heap = heap_counter_->summary();
    if (delay_ > 0) summary.timed_calls = summary.counted_calls = 0;
    if (observer_) summary.samples = observer_->samples();
    if (const std::optional<double> sampled_ns = observer_ ? observer_->luges_ns() : std::nullopt)
        summary.overhead_ns = *sampled_ns + static_cast<double>(collector_.cost_of_ended_threads().waited);
    summary.duration = program_end_ - start_;
    summary.modules = modules_.descriptions();
    summary.unmatched_filters = modules_.unmatched_filters();
    if (compactor_) {
        summary.flight = finish_flight();
        summary.bytes = file_->size();
    }
    summary.file = file_->present_path();
    return summary;
}

FlightSummary Recorder::finish_flight() {
    FlightSummary flight{.unmatched_triggers = triggers_.unmatched()};
    if (snapshots_) {
        capture_slow_calls();
        snapshots_->finish(flight);
    }
    compactor_->finish(written());
    flight.window = compactor_->window();
    if (compactor_->failure()) flight.failures.push_back(*compactor_->failure());
    return flight;
}

}  // namespace luge::recorder
