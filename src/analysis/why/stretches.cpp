#include "analysis/why/stretches.h"

#include <algorithm>
#include <mutex>
#include <ranges>
#include <set>

#include "analysis/wake_ups.h"
#include "analysis/why/block_view.h"
#include "support/parallel.h"
#include "support/progress.h"

namespace luge::analysis {
namespace {

using trace::Span;

constexpr size_t kMostReleases = 1 << 20;

class StretchReader {
public:
    StretchReader(const Evidence& evidence, const StretchRequest& request)
        : evidence_(evidence),
          trace_(evidence.trace),
          request_(request),
          blocks_left_(request.stretches.size()) {
        find_jobs();
    }

    void run() {
        std::map<trace::TrackId, TimeRanges> ranges;
        for (const Job& job : jobs_)
            for (size_t index : job.stretches)
                ranges[job.block->header.track].add(stretch(index).from, stretch(index).to);
        for (const Stretch& each : request_.stretches) ranges[each.track].add(each.from, each.to);
        for (auto& [track, own] : ranges) own.merge();
        off_cpu_.emplace(trace_, ranges);

        for (size_t index = 0; index < blocks_left_.size(); index++)
            if (blocks_left_[index] == 0) hand_over(index, {});
        std::vector<trace::BlockReader> readers = trace::readers_for_workers(trace_);
        Progress progress("Looking at the calls", jobs_.size());
        parallel_for(jobs_.size(), [&](size_t job, unsigned worker) {
            read(jobs_[job], readers[worker]);
            progress.add(1);
        });
        if (request_.releases != nullptr) std::ranges::sort(*request_.releases);
    }

private:
    struct Job {
        const trace::Block* block;
        std::vector<size_t> stretches;  // by their starts
    };

    const Stretch& stretch(size_t index) const { return request_.stretches[index]; }

    void find_jobs() {
        std::map<trace::TrackId, std::vector<size_t>> by_track;
        std::vector<size_t> on_fibers;
        std::set<trace::ProcessId> processes;
        for (size_t index = 0; index < request_.stretches.size(); index++) {
            (stretch(index).stack != 0 ? on_fibers : by_track[stretch(index).track]).push_back(index);
            processes.insert(trace_.tracks[stretch(index).track].process);
        }
        const bool has_releases =
            request_.releases != nullptr &&
            std::ranges::any_of(trace_.names, trace::wakes_thread, &trace::Name::activity);
        for (const trace::Block* block : evidence_.everything.blocks()) {
            const trace::BlockHeader& header = block->header;
            const trace::ProcessId process = trace_.tracks[header.track].process;
            if (!processes.contains(process)) continue;
            Job job{block};
            for (const std::vector<size_t>* indexes : {&by_track[header.track], &on_fibers}) {
                std::ranges::copy_if(*indexes, std::back_inserter(job.stretches), [&](size_t index) {
                    return stretch(index).from <= header.to && stretch(index).to >= header.from &&
                           trace_.tracks[stretch(index).track].process == process;
                });
            }
            std::ranges::sort(job.stretches, {}, [&](size_t index) { return stretch(index).from; });
            for (size_t index : job.stretches) blocks_left_[index]++;
            if (!job.stretches.empty() ||
                (has_releases && request_.release_ranges.touch(header.from, header.to)))
                jobs_.push_back(std::move(job));
        }
    }

    void read(const Job& job, trace::BlockReader& reader) {
        const std::span<const Span> spans = evidence_.everything.read(reader, *job.block);
        BlockView view(evidence_, *off_cpu_, *job.block, spans, reader.notes());
        for (size_t index : job.stretches) {
            StretchProfile part = view.part_of(stretch(index));
            std::lock_guard lock(mutex_);
            if (auto earlier = unfinished_.extract(index)) {
                earlier.mapped().merge(part);
                part = std::move(earlier.mapped());
            }
            if (--blocks_left_[index] == 0)
                hand_over(index, std::move(part));
            else
                unfinished_[index] = std::move(part);
        }
        if (request_.releases != nullptr) add_releases(job.block->header.track, spans, reader.notes());
    }

    void add_releases(trace::TrackId track, std::span<const Span> spans, std::span<const trace::Note> notes) {
        std::vector<Release> found;
        for (const trace::Note& note : notes) {
            if (note.type == trace::kArgumentsNote && note.span &&
                trace::wakes_thread(trace_.names[spans[*note.span].name].activity) &&
                request_.release_ranges.touch(note.time, note.time))
                found.push_back({trace_.tracks[track].process, object_of(note.bytes), note.time, track});
        }
        std::lock_guard lock(mutex_);
        if (request_.releases->size() < kMostReleases)
            request_.releases->insert(request_.releases->end(), found.begin(), found.end());
    }

    // A sample reports the wait for a CPU since the last one, so the first sample after a stretch may still
    // report a wait within the stretch.
    Nanos waiting_around(const Stretch& whole) const {
        constexpr Nanos kLatestReportNs = 50'000'000;
        Nanos sum = 0;
        for (const Sample& sample :
             evidence_.samples.between(whole.track, whole.from, whole.to + kLatestReportNs)) {
            if (sample.state != trace::ThreadState::kWaiting || sample.owner != trace::CodeOwner::kProgram)
                continue;
            sum += sample.weight;
            if (sample.time >= whole.to) break;
        }
        return sum;
    }

    // The share of the time between the stops around a stretch in which its thread waited for a CPU.
    double waiting_share(const Stretch& whole) const {
        const auto is_stop = [](const Sample& sample) {
            return sample.state != trace::ThreadState::kBlocked;
        };
        const auto earlier =
            evidence_.samples.between(whole.track, INT64_MIN, whole.from) | std::views::reverse;
        const auto last = std::ranges::find_if(earlier, is_stop);
        const Nanos from = last != earlier.end() ? last->time : trace_.tracks[whole.track].start;
        Nanos to = from;
        Nanos waiting_ns = 0;
        for (const Sample& sample : evidence_.samples.between(whole.track, whole.from, INT64_MAX)) {
            if (to >= whole.to && sample.time > to) break;
            if (is_stop(sample)) to = sample.time;
            if (sample.state == trace::ThreadState::kWaiting && sample.owner == trace::CodeOwner::kProgram)
                waiting_ns += sample.weight;
        }
        const Nanos length = std::max({std::max(to, whole.to) - from, waiting_ns, Nanos{1}});
        return static_cast<double>(waiting_ns) / static_cast<double>(length);
    }

    void hand_over(size_t index, StretchProfile profile) const {
        const Stretch& whole = stretch(index);
        StretchProfile::Node& root = profile.tree[StretchProfile::kRoot];
        root.name = whole.call.value_or(whole.within.value_or(trace::kLostName));
        // A stretch that is no call has no span to give the root its time.
        if (!whole.call)
            root.own.add(
                Times::of(whole.to - whole.from, off_cpu_->within(whole.track, whole.from, whole.to)));
        if (!evidence_.has_switches(whole.track)) {
            profile.unplaced_waiting_ns = waiting_around(whole);
            profile.waiting_share = waiting_share(whole);
        }
        profile.finish(trace_, evidence_.has_states(whole.track));
        request_.take(index, std::move(profile));
    }

    const Evidence& evidence_;
    const trace::Trace& trace_;
    const StretchRequest& request_;
    std::vector<Job> jobs_;
    std::optional<OffCpuTimes> off_cpu_;
    std::mutex mutex_;
    std::vector<size_t> blocks_left_;  // by stretch
    std::map<size_t, StretchProfile> unfinished_;
};

}  // namespace

void read_stretches(const Evidence& evidence, const StretchRequest& request) {
    StretchReader(evidence, request).run();
}

}  // namespace luge::analysis
