#include "analysis/why/off_cpu_times.h"

#include <algorithm>

#include "trace/block_reader.h"

namespace luge::analysis {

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

OffCpuTimes::OffCpuTimes(const Evidence& evidence,
                         const std::map<trace::TrackId, Windows>& windows_of_threads) {
    const trace::Trace& trace = evidence.trace;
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
            append(absences, span.from, span.to, is_preempted ? &Times::preempted_ns : &Times::blocked_ns);
        }
    }
    // Without context switches, a sample that was not on the CPU stands for the time just before it.
    for (const auto& [thread, windows] : windows_of_threads) {
        if (evidence.recording_of(thread).has_switches || by_thread_.contains(thread)) continue;
        for (const Sample& sample : evidence.samples.between(thread, INT64_MIN, INT64_MAX)) {
            const Nanos from = sample.time - sample.weight;
            if (trace::is_on_cpu(sample.state) || !windows.touch(from, sample.time)) continue;
            append(by_thread_[thread], from, sample.time,
                   sample.owner != trace::CodeOwner::kProgram     ? &Times::luge_ns
                   : sample.state == trace::ThreadState::kWaiting ? &Times::preempted_ns
                                                                  : &Times::blocked_ns);
        }
    }
}

void OffCpuTimes::append(std::vector<Absence>& absences, Nanos from, Nanos to, Part part) {
    if (!absences.empty()) from = std::max(from, absences.back().to);

    if (from < to) absences.push_back({from, to, part, until(absences, INT64_MAX)});
}

Times OffCpuTimes::until(const std::vector<Absence>& absences, Nanos time) {
    const auto after =
        time == INT64_MAX ? absences.end() : std::ranges::upper_bound(absences, time, {}, &Absence::from);
    if (after == absences.begin()) return {};
    const Absence& last = after[-1];
    Times sum = last.before;
    sum.*last.part += std::min(last.to, time) - last.from;
    return sum;
}

Times OffCpuTimes::within(trace::TrackId thread, Nanos from, Nanos to) const {
    const auto found = by_thread_.find(thread);
    if (found == by_thread_.end()) return {};
    Times time = until(found->second, to);
    time.add(until(found->second, from), -1);
    return time;
}

}  // namespace luge::analysis
