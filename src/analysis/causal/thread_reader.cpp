#include "analysis/causal/thread_reader.h"

namespace luge::analysis::causal {
namespace {

using trace::Span;

// The kernel does not tell when a thread was woken, but only when it ran. Beyond this, it waited for a CPU.
constexpr double kMostWakingNs = 100'000;
// From a `vfork` to the first event of the child's program.
constexpr Nanos kMostSpawningNs = 20'000'000;
constexpr Mask kLuges = Mask{1} << 63;

// Walks along a thread's intervals off the CPU.
class OffCpu {
public:
    OffCpu(const Dependencies& found, TrackId thread, std::span<const trace::Block* const> blocks)
        : found_(found), reader_(found.trace), blocks_(blocks) {
        if (found.spawns.contains(thread)) spawns_ = found.spawns.at(thread);
    }

    struct Time {
        double blocked_ns = 0;
        double preempted_ns = 0;
    };

    // Each range must start no earlier than the last one ended.
    Time within(Nanos from, Nanos to) {
        Time time;
        for (; next() && intervals_.front().from < to; intervals_ = intervals_.subspan(1)) {
            const Span& interval = intervals_.front();
            const bool is_blocked = found_.trace.names[interval.name].activity == trace::Activity::kBlocked &&
                                    !is_spawning(interval);
            if (interval.to > from)
                (is_blocked ? time.blocked_ns : time.preempted_ns) += static_cast<double>(
                    found_.excerpts.within(std::max(interval.from, from), std::min(interval.to, to)));
            if (interval.to > to) break;
        }
        return time;
    }

private:
    // `vfork` holds the parent until the child calls `exec`, which takes long only if the child gets no CPU.
    bool is_spawning(const Span& interval) const {
        const auto spawn = std::ranges::lower_bound(spawns_, interval.start);
        return spawn != spawns_.end() && *spawn <= interval.start + kMostSpawningNs;
    }

    bool next() {
        for (; intervals_.empty() && !blocks_.empty(); blocks_ = blocks_.subspan(1))
            intervals_ = reader_.spans(*blocks_.front());
        return !intervals_.empty();
    }

    const Dependencies& found_;
    trace::BlockReader reader_;
    std::span<const trace::Block* const> blocks_;
    std::span<const Span> intervals_;
    std::span<const Nanos> spawns_;
};

class Reader {
public:
    Reader(const Dependencies& found, const ReplayedThread& thread, const ThreadBlocks& blocks,
           std::span<const Sample> samples, std::span<Step> steps)
        : found_(found),
          intervals_(thread.intervals),
          off_cpu_(found, thread.track, blocks.off_cpu),
          samples_(samples),
          steps_(steps),
          is_queue_(found.trace.tracks[thread.track].type == trace::Track::Type::kQueue),
          probe_ns_(is_queue_ ? 0 : found.trace.timed_call_cost_ns()),
          now_(thread.intervals.front().from) {
        const trace::TrackInfo& track = found.trace.tracks[thread.track];
        has_switches_ = track.type != trace::Track::Type::kThread || !blocks.off_cpu.empty() ||
                        found.trace.files[track.file].recording.has_switches;
    }

    void add(std::span<const Span> spans, const TimedMasks& masks) {
        std::vector<NameId> callers{trace::kLostName};
        for (const Span& span : spans) {
            close_before(span.from, span.depth);
            Mask mask = masks.of_names[span.name];
            if (!masks.of_callees.empty()) {
                callers.resize(span.depth + 1);
                const auto held = masks.may_hold_lock[span.name] != 0
                                      ? masks.of_callees.find({span.name, callers.back()})
                                      : masks.of_callees.end();
                if (held != masks.of_callees.end()) mask |= held->second;
                callers.push_back(span.name);
            }
            if (found_.trace.names[span.name].kind == trace::Kind::kLuge) mask = kLuges;
            if ((mask & ~open_.back().mask) != 0) {
                advance_to(span.from);
                open_.push_back({span.to, span.depth, mask | open_.back().mask});
            }
            probes_++;
        }
        close_before(INT64_MAX, 0);
    }

    ThreadParts finish() {
        advance_to(intervals_.back().from);
        return std::move(result_);
    }

private:
    // An open call that has changed the mask.
    struct Open {
        Nanos to = INT64_MAX;
        uint32_t depth = 0;
        Mask mask = 0;
    };

    void close_before(Nanos time, uint32_t depth) {
        for (; open_.size() > 1 && open_.back().depth >= depth; open_.pop_back())
            advance_to(std::min(open_.back().to, time));
    }

    void advance_to(Nanos time) {
        if (time <= now_) return;
        const double probes_share =
            probe_ns_ * static_cast<double>(std::exchange(probes_, 0)) / static_cast<double>(time - now_);
        while (now_ < time && intervals_.size() > 1) {
            const Nanos to = std::min(time, intervals_[1].from);
            add_stretch(intervals_.front(), now_, to, probes_share);
            now_ = to;
            if (to == intervals_[1].from) intervals_ = intervals_.subspan(1);
        }
    }

    void add_stretch(const Interval& interval, Nanos from, Nanos to, double probes_share) {
        const Mask mask = open_.back().mask;
        const auto all_ns = static_cast<double>(found_.excerpts.within(from, to));
        const bool works =
            (mask & kLuges) == 0 && (interval.doing == Doing::kWorking || interval.doing == Doing::kAtDisk);
        Part* part = nullptr;
        if (all_ns > 0 && (mask & kLuges) == 0 && interval.doing != Doing::kSpinning) {
            part = &result_.parts[{interval.step, mask}];
            add_time(interval, all_ns, off_cpu_.within(from, to), *part);
            part->probes_ns += works ? all_ns * probes_share : 0;
        }
        for (; !samples_.empty() && samples_.front().time < to; samples_ = samples_.subspan(1)) {
            const Sample& sample = samples_.front();
            if (!works || sample.time < from || (has_switches_ && !trace::is_on_cpu(sample.state))) continue;
            result_.samples[mask].push_back(&sample);
            if (part != nullptr && found_.excerpts.touch(sample.time, sample.time))
                part->samples.push_back(&sample);
        }
    }

    void add_time(const Interval& interval, double all_ns, OffCpu::Time off, Part& part) {
        Step& step = steps_[interval.step];
        if ((!has_switches_ || is_queue_) && interval.doing != Doing::kWorking) off.blocked_ns = all_ns;
        const double running_ns = std::max(all_ns - off.blocked_ns - off.preempted_ns, 0.0);
        switch (interval.doing) {
            case Doing::kSleeping:
                return void(part.idle_ns += all_ns - off.preempted_ns);
            case Doing::kSleepingUnknown:
                return void(part.sleep_ns += all_ns - off.preempted_ns);
            case Doing::kUnknown:
                return void(step.unknown_ns += static_cast<float>(all_ns - off.preempted_ns));
            case Doing::kWaking: {
                const double waking_ns = std::min(off.blocked_ns, kMostWakingNs - step.waking_ns);
                step.waking_ns += static_cast<float>(waking_ns);
                // A queue that starts late may have waited for another.
                if (is_queue_) step.unknown_ns += static_cast<float>(off.blocked_ns - waking_ns);
                break;
            }
            case Doing::kFinishing:
                step.idle_ns += static_cast<float>(off.blocked_ns);
                break;
            case Doing::kAtDisk:
                part.idle_ns += off.blocked_ns;
                break;
            case Doing::kWorking:
                step.unknown_ns += static_cast<float>(off.blocked_ns);
                break;
            default:
                break;
        }
        if (interval.doing == Doing::kWorking || interval.doing == Doing::kAtDisk)
            part.running_ns += running_ns;
        else
            step.work_ns += static_cast<float>(running_ns);
    }

    const Dependencies& found_;
    std::span<const Interval> intervals_;
    OffCpu off_cpu_;
    std::span<const Sample> samples_;
    const std::span<Step> steps_;
    const bool is_queue_;
    const double probe_ns_;
    bool has_switches_ = false;  // or else only samples tell what was off the CPU
    Nanos now_;
    uint64_t probes_ = 0;  // since then
    std::vector<Open> open_{1};
    ThreadParts result_;
};

}  // namespace

ThreadParts read_thread(const Dependencies& found, const ReplayedThread& thread, const ThreadBlocks& blocks,
                        std::span<const Sample> samples, const TimedMasks& masks, std::span<Step> steps) {
    Reader reader(found, thread, blocks, samples, steps);
    trace::BlockReader events(found.trace);
    for (const trace::Block* block : blocks.events) reader.add(events.spans(*block), masks);
    ThreadParts found_parts = reader.finish();
    // Nothing measures a thread without probes, so each sample stands for its weight.
    if (found.trace.tracks[thread.track].type == trace::Track::Type::kSamples) {
        for (auto& [key, part] : found_parts.parts) {
            part.running_ns = 0;
            for (const Sample* sample : part.samples) part.running_ns += static_cast<double>(sample->weight);
        }
    }
    return found_parts;
}

}  // namespace luge::analysis::causal
