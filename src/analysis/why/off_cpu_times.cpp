#include "analysis/why/off_cpu_times.h"

#include <algorithm>

#include "trace/block_reader.h"

namespace luge::analysis {

using trace::Nanos;

void TimeRanges::merge() {
    std::ranges::sort(ranges_);
    std::vector<std::pair<Nanos, Nanos>> merged;
    for (const auto& [from, to] : ranges_) {
        if (merged.empty() || from > merged.back().second) merged.emplace_back(from, to);
        merged.back().second = std::max(merged.back().second, to);
    }
    ranges_ = std::move(merged);
}

bool TimeRanges::touch(Nanos from, Nanos to) const {
    const auto first = std::ranges::lower_bound(ranges_, from, {}, &std::pair<Nanos, Nanos>::second);
    return first != ranges_.end() && first->first <= to;
}

OffCpuTimes::OffCpuTimes(const trace::Trace& trace,
                         const std::map<trace::TrackId, TimeRanges>& ranges_of_threads) {
    trace::BlockReader reader(trace);
    for (const trace::Block& block : trace.event_blocks) {
        const trace::TrackInfo& track = trace.tracks[block.header.track];
        const auto ranges = track.type == trace::Track::Type::kOffCpu && track.thread
                                ? ranges_of_threads.find(*track.thread)
                                : ranges_of_threads.end();
        if (ranges == ranges_of_threads.end() || !ranges->second.touch(block.header.from, block.header.to))
            continue;
        std::vector<Interval>& intervals = by_thread_[ranges->first];
        for (const trace::Span& span : reader.spans(block)) {
            if (!ranges->second.touch(span.from, span.to)) continue;
            const bool is_preempted = trace.names[span.name].activity == trace::Activity::kPreempted;
            intervals.push_back({span.from, span.to, is_preempted, until(intervals, INT64_MAX)});
        }
    }
}

OffCpuTime OffCpuTimes::until(const std::vector<Interval>& intervals, Nanos time) {
    const auto after =
        time == INT64_MAX ? intervals.end() : std::ranges::upper_bound(intervals, time, {}, &Interval::from);
    if (after == intervals.begin()) return {};
    const Interval& last = after[-1];
    OffCpuTime sum = last.before;
    (last.is_preempted ? sum.preempted_ns : sum.blocked_ns) += std::min(last.to, time) - last.from;
    return sum;
}

OffCpuTime OffCpuTimes::within(trace::TrackId thread, Nanos from, Nanos to) const {
    const auto found = by_thread_.find(thread);
    if (found == by_thread_.end()) return {};
    const OffCpuTime before = until(found->second, from);
    const OffCpuTime after = until(found->second, to);
    return {after.blocked_ns - before.blocked_ns, after.preempted_ns - before.preempted_ns};
}

}  // namespace luge::analysis
