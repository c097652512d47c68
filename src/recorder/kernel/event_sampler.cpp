#include "recorder/kernel/event_sampler.h"

#include <algorithm>
#include <cmath>

#include "support/units.h"

namespace luge::recorder {
namespace {

using trace::Nanos;
using Basis = trace::EventCount::Basis;

// A filter on time may miss by this much.
constexpr Nanos kLongestRunNs = 200'000;
// A reader holds all samples in memory. So after each this many of an event, fewer are kept.
constexpr uint64_t kSamplesForEachStride = 1'000'000;
constexpr uint64_t kWidestStride = 100;
// The recorder unwinds at most one stack in this time, however many threads there are.
constexpr uint64_t kNsForAStack = 50'000;
// Reading a counter interrupts the cores on which it runs.
constexpr Nanos kShortestUpdateIntervalNs = 10'000'000;
constexpr Nanos kLongestUpdateIntervalNs = 100'000'000;
// Each thread ends in the middle of a period, so samples always fall a little short of the count.
constexpr double kLeastSampledShare = 0.9;
constexpr double kLeastCoverage = 0.99;

// For a sample that was chosen at random from that many.
void stretch(trace::EventCount& events, uint64_t stride) {
    events.count *= stride;
    if (stride > 1 && events.basis == Basis::kExact) events.basis = Basis::kEstimate;
}

}  // namespace

EventSampler::EventSampler(DrainContext& context, Sampler& sampler, ThreadFinder& threads, EventRings rings,
                           bool has_probes, bool thins_long_runs)
    : context_(context),
      sampler_(sampler),
      threads_(threads),
      rings_(std::move(rings)),
      has_probes_(has_probes),
      thins_long_runs_(thins_long_runs) {
    for (const PerfEvent& event : rings_.events()) {
        const EventEncoding& encoding = event.encoding;
        const char* mode = !encoding.in_kernel ? ":u" : !encoding.in_user_mode ? ":k" : "";
        events_.push_back({context.functions.add_name({.kind = trace::Kind::kCounter,
                                                       .text = event.name,
                                                       .symbol = encoding.full_name + mode,
                                                       .role = trace::Role::kCounter,
                                                       .group = std::string(trace::kPerfEvents)})});
    }
}

void EventSampler::read(std::vector<PerfRecord>& records) {
    const size_t first = records.size();
    rings_.read(records);
    for (const PerfRecord& record : std::span(records).subspan(first)) {
        const trace::EventCount events = rings_.count_of(record);
        if (events.basis != Basis::kCallers) events_[events.event].reported += events.count;
        if (events.basis != Basis::kExact) stacks_since_update_++;
    }
    const Nanos passed_ns = context_.now - updated_;
    if (passed_ns < std::clamp(updated_ / 4, kShortestUpdateIntervalNs, kLongestUpdateIntervalNs)) return;
    updated_ = context_.now;
    stack_stride_ = 1 + std::exchange(stacks_since_update_, 0) * kNsForAStack / passed_ns;
    update_scales();
}

// The clock is read first, so that an event that always has a counter never seems to have lacked it.
void EventSampler::update_scales() {
    const uint64_t enabled_ns = rings_.enabled_ns();
    for (size_t index = 0; index < events_.size(); index++)
        if (rings_.events()[index].needs_counter())
            events_[index].multiplexing.update(enabled_ns, rings_.reading_of(index).running_ns);
}

void EventSampler::take(const PerfRecord& record, Nanos time) {
    const trace::EventCount events = rings_.count_of(record);
    const ThreadFinder::Found found = threads_.find(record.pid, record.tid, time);
    if (events.count == 0 || found.process == nullptr) return;
    Event& event = events_[events.event];
    const trace::ProcessId process = found.process->description.id;
    auto decode = [&](uint64_t stride) {
        StackSample sample = rings_.decode(record);
        sample.events.event = event.name;
        sample.events.count = std::llround(static_cast<double>(events.count) * event.multiplexing.scale());
        stretch(sample.events, stride);
        return sample;
    };

    const bool is_after_last_probe =
        found.thread != nullptr ? found.thread->track.time() < time : !has_probes_;
    if (events.basis != Basis::kExact || !is_after_last_probe) {
        if (const uint64_t stride = thin(event, events); stride > 0) {
            const StackSample sample = decode(stride);
            sampler_.write(sample, sampler_.unwind(sample, *found.process), time, process, found.tid);
        }
        return;
    }
    const StackSample sample = decode(1);
    const auto [known, is_new] = runs_.try_emplace(
        {record.tid, event.name, sample.registers.values[binary::FrameRegisters::kAddress]});
    Run& run = known->second;
    if (!is_new && time - run.start <= kLongestRunNs && run.process == process) {
        run.unwound.note.events.count++;
        return;
    }
    if (!is_new) write_run(run);
    run = {sample, sampler_.unwind(sample, *found.process), time, process, found.tid};
}

uint64_t EventSampler::thin(Event& event, const trace::EventCount& events) {
    const uint64_t for_length =
        thins_long_runs_ ? std::min(1 + event.samples++ / kSamplesForEachStride, kWidestStride) : 1;
    // A run that is as long as the stride is worth its place.
    const uint64_t stride = events.basis == Basis::kExact ? (for_length + events.count - 1) / events.count
                                                          : std::max(for_length, stack_stride_);
    return stride == 1 || random_() % stride == 0 ? stride : 0;
}

// A track moves a sample that comes out of order to its latest time. That is still after the last probe.
void EventSampler::write_run(Run& run) {
    Event& event = *std::ranges::find(events_, run.sample.events.event, &Event::name);
    const uint64_t stride = thin(event, run.unwound.note.events);
    if (stride == 0) return;
    stretch(run.unwound.note.events, stride);
    sampler_.write(run.sample, run.unwound, run.start, run.process, run.tid);
}

void EventSampler::end_round() {
    std::vector<Run*> runs;
    runs.reserve(runs_.size());
    for (auto& [key, run] : runs_) runs.push_back(&run);
    std::ranges::sort(runs, {}, &Run::start);
    for (Run* run : runs) write_run(*run);
    runs_.clear();
}

void EventSampler::finish() {
    update_scales();
    std::vector<uint64_t> counts;
    counts.reserve(events_.size());
    for (size_t index = 0; index < events_.size(); index++) counts.push_back(rings_.reading_of(index).count);
    // A program that runs on has caused more since the end of the recording, and those were not lost.
    std::vector<PerfRecord> late;
    read(late);

    for (size_t index = 0; index < events_.size(); index++) {
        const PerfEvent& chosen = rings_.events()[index];
        const Event& event = events_[index];
        auto add_gap = [&](std::string what) { context_.gaps.add({.what = std::move(what)}); };
        if (const double coverage = event.multiplexing.coverage(); coverage == 0)
            add_gap(fmt::format("the event '{}' never got a counter of the processor", chosen.name));
        else if (coverage < kLeastCoverage)
            add_gap(fmt::format(
                "the event '{}' had a counter for {:.0f}% of the time, and is scaled up from that",
                chosen.name, 100 * coverage));
        if (event.reported >= counts[index]) continue;
        if (chosen.is_reported_singly())
            add_gap(fmt::format("the kernel dropped the records of {} of the {} '{}', which are in no row",
                                format_count(counts[index] - event.reported), format_count(counts[index]),
                                chosen.name));
        else if (static_cast<double>(event.reported) <
                 kLeastSampledShare * static_cast<double>(counts[index]))
            add_gap(fmt::format("samples stand for only {} of the {} '{}' that the kernel counted",
                                format_percent(event.reported, counts[index]), format_count(counts[index]),
                                chosen.name));
    }
}

}  // namespace luge::recorder
