#include "analysis/why/off_cpu_times.h"

#include <algorithm>

#include "trace/block_reader.h"

namespace luge::analysis {

using trace::Nanos;

void Windows::merge() {
    std::ranges::sort(windows_);
    std::vector<std::pair<Nanos, Nanos>> merged;
    for (const auto& [from, to] : windows_) {
        if (merged.empty() || from > merged.back().second) merged.emplace_back(from, to);
        merged.back().second = std::max(merged.back().second, to);
    }
    windows_ = std::move(merged);
}

bool Windows::touch(Nanos from, Nanos to) const {
    const auto first = std::ranges::lower_bound(windows_, from, {}, &std::pair<Nanos, Nanos>::second);
    return first != windows_.end() && first->first <= to;
}

OffCpuTimes::OffCpuTimes(const trace::Trace& trace,
                         const std::map<trace::TrackId, Windows>& windows_of_threads) {
    trace::BlockReader reader(trace);
    for (const trace::Block& block : trace.event_blocks) {
        const trace::TrackInfo& track = trace.tracks[block.header.track];
        const auto windows = track.type == trace::Track::Type::kOffCpu && track.thread
                                 ? windows_of_threads.find(*track.thread)
                                 : windows_of_threads.end();
        if (windows == windows_of_threads.end() || !windows->second.touch(block.header.from, block.header.to))
            continue;
        std::vector<Absence>& absences = by_thread_[windows->first];
        for (const trace::Span& span : reader.spans(block)) {
            if (!windows->second.touch(span.from, span.to)) continue;
            const bool is_preempted = trace.names[span.name].activity == trace::Activity::kPreempted;
            absences.push_back({span.from, span.to, is_preempted, until(absences, INT64_MAX)});
        }
    }
}

OffCpuTime OffCpuTimes::until(const std::vector<Absence>& absences, Nanos time) {
    const auto after =
        time == INT64_MAX ? absences.end() : std::ranges::upper_bound(absences, time, {}, &Absence::from);
    if (after == absences.begin()) return {};
    const Absence& last = after[-1];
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
