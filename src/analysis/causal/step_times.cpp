#include "analysis/causal/step_times.h"

#include <bit>
#include <mutex>

#include "analysis/causal/candidates.h"
#include "analysis/causal/thread_reader.h"
#include "support/parallel.h"

namespace luge::analysis::causal {
namespace {

constexpr size_t kMostLocks = 63 - kMostCandidates;
constexpr Mask kCandidateBits = (Mask{1} << kMostCandidates) - 1;
// The samples of the whole thread count as much as this many of a step's own.
constexpr double kPooledSamples = 4;
// The run is cut into this many slices, to tell what other threads ran meanwhile.
constexpr size_t kSlices = 512;

template <typename Visit>
void for_each_bit(Mask mask, Visit visit) {
    for (; mask != 0; mask &= mask - 1) visit(static_cast<size_t>(std::countr_zero(mask)));
}

std::vector<ThreadBlocks> blocks_by_track(const trace::Trace& trace) {
    std::vector<ThreadBlocks> blocks(trace.tracks.size());
    for (const trace::Block& block : trace.event_blocks) {
        const trace::TrackInfo& track = trace.tracks[block.header.track];
        if (!track.is_background()) blocks[track.id].events.push_back(&block);
        if (track.type == trace::Track::Type::kOffCpu && track.thread)
            blocks[*track.thread].off_cpu.push_back(&block);
    }
    return blocks;
}

// Taking a free lock leaves no event. But a function that ran under a lock whenever that was seen is taken to
// do so always, if the same caller calls it. Returns the number of locks.
size_t find_locked_functions(const Dependencies& found, std::span<const ThreadBlocks> blocks,
                             TimedMasks& masks) {
    std::map<std::pair<trace::ProcessId, uint64_t>, Mask> locks;
    trace::BlockReader reader(found.trace);
    const trace::Block* read = nullptr;
    std::span<const trace::Span> spans;
    for (const Section& section : found.sections) {
        const std::vector<const trace::Block*>& own = blocks[section.track].events;
        const auto block =
            std::ranges::upper_bound(own, section.from, {}, [](auto* each) { return each->header.to; });
        if (block == own.end() || (locks.size() == kMostLocks && !locks.contains(section.lock))) continue;
        if (std::exchange(read, *block) != *block) spans = reader.spans(**block);
        std::vector<const trace::Span*> callers{nullptr};
        for (const trace::Span& span : spans) {
            callers.resize(span.depth + 1);
            const trace::Span* caller = callers.back();
            callers.push_back(&span);
            if (span.from < section.from || span.to > section.to ||
                (caller != nullptr && caller->from >= section.from && caller->to <= section.to))
                continue;
            const Mask bit =
                locks.try_emplace(section.lock, Mask{1} << (kMostCandidates + locks.size())).first->second;
            masks.of_callees[{span.name, caller != nullptr ? caller->name : trace::kLostName}] |= bit;
            masks.may_hold_lock[span.name] = 1;
        }
    }
    // One that was seen under several locks may run in parallel.
    std::erase_if(masks.of_callees, [](const auto& entry) { return !std::has_single_bit(entry.second); });
    return locks.size();
}

// Shares of some running time.
struct Mix {
    std::map<Mask, double> work;  // by the candidates on the stack
    double spinning = 0;
    double blocked = 0;
};

class Mixer {
public:
    Mixer(const trace::Trace& trace, const Samples& samples, std::span<const Mask> of_names,
          const SpinFinder& is_spinning)
        : trace_(trace), samples_(samples), is_spinning_(is_spinning), of_stacks_(samples.stacks().size()) {
        // As in the profile, what starts a thread is no caller of the first traced function.
        std::vector<bool> has_traced(of_stacks_.size());
        for (NodeId id = 1; id < of_stacks_.size(); id++) {
            const auto [parent, name] = samples.stacks()[id];
            has_traced[id] = has_traced[parent] || trace.names[name].kind != trace::Kind::kSample;
            of_stacks_[id] = (has_traced[id] == has_traced[parent] ? of_stacks_[parent] : 0) | of_names[name];
        }
    }

    // What is left is Luge's, or waited for a CPU.
    Mix mix_of(std::span<const Sample* const> samples) const {
        double all = 0;
        for (const Sample* sample : samples) all += static_cast<double>(sample->weight);
        Mix mix;
        for (const Sample* sample : samples) {
            if (sample->owner != trace::CodeOwner::kProgram ||
                sample->state == trace::ThreadState::kWaiting || all == 0)
                continue;
            const double share = static_cast<double>(sample->weight - sample->cost) / all;
            (sample->state == trace::ThreadState::kBlocked ? mix.blocked
             : spins(*sample)                              ? mix.spinning
                                                           : mix.work[of_stacks_[sample->stack]]) += share;
        }
        return mix;
    }

private:
    bool spins(const Sample& sample) const {
        const trace::Name& name = trace_.names[samples_.innermost(sample)];
        return name.text.ends_with("sched_yield") ||
               (name.module && sample.address != 0 && is_spinning_(*name.module, sample.address));
    }

    const trace::Trace& trace_;
    const Samples& samples_;
    const SpinFinder& is_spinning_;
    std::vector<Mask> of_stacks_;
};

// Adds one thread's parts to its steps.
class Divider {
public:
    Divider(RunGraph& graph, const Mixer& mixer) : graph_(graph), mixer_(mixer), locks_(graph.locks) {}

    void divide(const ThreadParts& thread) {
        std::map<Mask, Mix> pools;
        for (const auto& [mask, samples] : thread.samples) pools[mask] = mixer_.mix_of(samples);
        for (const auto& [key, part] : thread.parts) {
            const auto [id, mask] = key;
            graph_.steps[id].idle_ns += static_cast<float>(part.idle_ns);
            graph_.steps[id].unknown_ns += static_cast<float>(part.sleep_ns);
            for_each_bit(mask & kCandidateBits, [&, id = id, &part = part](size_t candidate) {
                graph_.portions[candidate][id].idle_ns += static_cast<float>(part.idle_ns);
                graph_.portions[candidate][id].sleep_ns += static_cast<float>(part.sleep_ns);
            });
            const auto pool = pools.find(mask);
            if (pool == pools.end()) {
                add_work(id, mask, std::max(part.running_ns - part.probes_ns, 0.0));
                continue;
            }
            const auto own = static_cast<double>(part.samples.size());
            add_mix(id, mask, pool->second, part.running_ns * kPooledSamples / (own + kPooledSamples));
            if (own > 0)
                add_mix(id, mask, mixer_.mix_of(part.samples),
                        part.running_ns * own / (own + kPooledSamples));
        }
    }

    // What several threads share.
    void add_to(std::vector<LockedWork>& locks, double& spinning_ns) const {
        spinning_ns += spinning_ns_;
        for (size_t lock = 0; lock < locks.size(); lock++) {
            locks[lock].all_ns += locks_[lock].all_ns;
            std::ranges::transform(locks[lock].in_candidates_ns, locks_[lock].in_candidates_ns,
                                   locks[lock].in_candidates_ns.begin(), std::plus());
            std::ranges::copy(locks_[lock].steps, std::back_inserter(locks[lock].steps));
        }
    }

private:
    void add_mix(StepId id, Mask timed, const Mix& mix, double time_ns) {
        graph_.steps[id].unknown_ns += static_cast<float>((mix.spinning + mix.blocked) * time_ns);
        spinning_ns_ += mix.spinning * time_ns;
        for (const auto& [untimed, share] : mix.work) add_work(id, timed | untimed, share * time_ns);
    }

    void add_work(StepId id, Mask mask, double time_ns) {
        graph_.steps[id].work_ns += static_cast<float>(time_ns);
        for_each_bit(mask & kCandidateBits, [&](size_t candidate) {
            graph_.portions[candidate][id].work_ns += static_cast<float>(time_ns);
        });
        for_each_bit(mask >> kMostCandidates, [&](size_t index) {
            LockedWork& lock = locks_[index];
            lock.all_ns += time_ns;
            for_each_bit(mask & kCandidateBits,
                         [&](size_t candidate) { lock.in_candidates_ns[candidate] += time_ns; });
            lock.steps = {{lock.steps.empty() ? id : lock.steps.front().first, id}};
        });
    }

    RunGraph& graph_;
    const Mixer& mixer_;
    std::vector<LockedWork> locks_;
    double spinning_ns_ = 0;
};

// Visits the slices of time that a step overlaps, each with the share of the step that lies in it.
template <typename Visit>
void for_each_slice(const RunGraph& graph, const ReplayedThread& thread, StepId id, double slice_ns,
                    Visit visit) {
    const double from = static_cast<double>(id > thread.first_step ? graph.steps[id - 1].until
                                                                   : thread.intervals.front().from) /
                        slice_ns;
    const double to = static_cast<double>(graph.steps[id].until) / slice_ns;
    for (auto slice = static_cast<size_t>(std::max(from, 0.0));
         static_cast<double>(slice) < to && slice < kSlices && from < to; slice++)
        visit(slice,
              (std::min(to, static_cast<double>(slice + 1)) - std::max(from, static_cast<double>(slice))) /
                  (to - from));
}

// A wait for unknown reasons may be for the candidate, as far as other threads ran that meanwhile.
void find_nearby(const Dependencies& found, const RunGraph& graph, std::span<Portion> portions) {
    const double slice_ns = static_cast<double>(found.trace.end + 1) / kSlices;
    std::vector<double> busy(kSlices);
    auto count = [&](const ReplayedThread& thread, double sign) {
        for (StepId id = thread.first_step; id < thread.end_step; id++) {
            const Step& step = graph.steps[id];
            const double in_candidate = portions[id].work_ns + portions[id].idle_ns + portions[id].sleep_ns;
            if (in_candidate == 0) continue;
            // By its share of the step, since waits for a CPU have stretched the real time.
            const Nanos length = step.until - (id > thread.first_step ? graph.steps[id - 1].until
                                                                      : thread.intervals.front().from);
            const double slices = static_cast<double>(length) / slice_ns * in_candidate /
                                  (step.work_ns + step.idle_ns + step.unknown_ns);
            for_each_slice(graph, thread, id, slice_ns,
                           [&](size_t slice, double share) { busy[slice] += sign * share * slices; });
        }
    };
    for (const ReplayedThread& thread : graph.threads) count(thread, 1);
    for (const ReplayedThread& thread : graph.threads) {
        count(thread, -1);
        for (StepId id = thread.first_step; id < thread.end_step; id++) {
            const Step& step = graph.steps[id];
            if (step.unknown_ns == 0) continue;
            const double whole = (step.work_ns + step.idle_ns + step.unknown_ns) / step.unknown_ns;
            for_each_slice(graph, thread, id, slice_ns, [&](size_t slice, double share) {
                portions[id].nearby += static_cast<float>(whole * share * std::clamp(busy[slice], 0.0, 1.0));
            });
        }
        count(thread, 1);
    }
}

}  // namespace

void add_step_times(const Dependencies& found, const Samples& samples, std::span<const NameId> candidates,
                    const std::vector<bool>& is_timed, const SpinFinder& is_spinning, RunGraph& graph) {
    const trace::Trace& trace = found.trace;
    const std::vector<ThreadBlocks> blocks = blocks_by_track(trace);
    TimedMasks timed{.of_names = std::vector<Mask>(trace.names.size()),
                     .may_hold_lock = std::vector<uint8_t>(trace.names.size())};
    std::vector<Mask> untimed(trace.names.size());
    for (size_t index = 0; index < candidates.size(); index++)
        (is_timed[index] ? timed.of_names : untimed)[candidates[index]] = Mask{1} << index;
    graph.locks.assign(find_locked_functions(found, blocks, timed),
                       {.in_candidates_ns = std::vector<double>(candidates.size())});
    graph.portions.assign(candidates.size(), std::vector<Portion>(graph.steps.size()));

    const Mixer mixer(trace, samples, untimed, is_spinning);
    std::vector<LockedWork> locks = graph.locks;
    std::mutex mutex;
    parallel_for(graph.threads.size(), [&](size_t index, unsigned) {
        const ReplayedThread& thread = graph.threads[index];
        Divider divider(graph, mixer);
        divider.divide(read_thread(found, thread, blocks[thread.track],
                                   samples.between(thread.track, INT64_MIN, INT64_MAX), timed, graph.steps));
        const std::scoped_lock lock(mutex);
        divider.add_to(locks, graph.spinning_ns);
    });
    graph.locks = std::move(locks);
    parallel_for(candidates.size(),
                 [&](size_t index, unsigned) { find_nearby(found, graph, graph.portions[index]); });
}

}  // namespace luge::analysis::causal
