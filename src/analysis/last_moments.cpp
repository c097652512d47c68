#include "analysis/last_moments.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <map>
#include <tuple>

#include "analysis/last_samples.h"
#include "support/parallel.h"

namespace luge::analysis {
namespace {

using trace::Block;
using trace::Span;
using How = trace::ProcessEnd::How;

// How far back repeats are followed, in calls.
constexpr uint64_t kCallsOfOneThread = 256 << 10;
constexpr uint64_t kCallsOfAllThreads = 16 << 20;

// Reads one track backwards.
class TailReader {
public:
    TailReader(const Selection& selection, ThreadEnd& thread, size_t most_recent, uint64_t most_calls)
        : selection_(selection),
          thread_(thread),
          most_recent_(most_recent),
          calls_left_(most_calls),
          last_event_(std::min(thread.track->end, thread.time)) {}

    void read(trace::BlockReader& reader, const std::vector<const Block*>& blocks) {
        for (size_t index = blocks.size(); index-- > 0;) {
            const bool has_end = blocks[index]->header.to >= last_event_;
            if (!has_end && calls_left_ == 0) break;
            const std::span<const Span> spans = selection_.read(reader, *blocks[index]);
            if (has_end) take_open(spans);
            take_arguments(spans, reader.notes());
            take_recent(spans);
        }
        for (const auto& [position, call] : open_) thread_.open.push_back(call);
        std::stable_partition(thread_.open.begin(), thread_.open.end(),
                              [&](const OpenCall& call) { return call.stack == running_; });
    }

private:
    bool is_open(const Span& span) const {
        if (span.to != last_event_ || span.from > last_event_) return false;
        if (last_event_ == thread_.track->end) return span.outcome == trace::Outcome::kUnfinished;
        return span.start < last_event_ && span.end >= last_event_;
    }

    // At the end, the recorder closes the running stack first and then visits the parked ones.
    void take_open(std::span<const Span> spans) {
        for (size_t index = spans.size(); index-- > 0;) {
            const Span& span = spans[index];
            if (!is_open(span)) continue;
            if (!thread_.innermost || span.stack != running_) thread_.innermost = span.name;
            running_ = span.stack;
            if (!is_reported(selection_, span)) continue;
            const Nanos open_for = thread_.time - span.start - span.paused;
            open_.try_emplace({span.stack, span.depth},
                              OpenCall{span.name, span.stack, span.depth, span.start, open_for});
        }
    }

    void take_arguments(std::span<const Span> spans, std::span<const trace::Note> notes) {
        for (const trace::Note& note : notes) {
            if (note.type != trace::kArgumentsNote || !note.span) continue;
            const Span& span = spans[*note.span];
            const auto open = open_.find({span.stack, span.depth});
            if (open != open_.end() && open->second.start == span.start && open->second.name == span.name)
                open->second.arguments = note.bytes;
        }
    }

    void take_recent(std::span<const Span> spans) {
        std::vector<std::optional<NameId>> callers(spans.size());
        std::vector<NameId> path;
        for (size_t index = 0; index < spans.size(); index++) {
            path.resize(spans[index].depth);
            if (!path.empty()) callers[index] = path.back();
            path.push_back(spans[index].name);
        }
        for (size_t index = spans.size(); index-- > 0 && calls_left_ > 0;) {
            if (spans[index].begins_call && is_reported(selection_, spans[index]))
                fold(spans[index], callers[index]);
        }
    }

    void fold(const Span& span, std::optional<NameId> caller) {
        calls_left_--;
        auto [row, is_new] = rows_.try_emplace({span.name, caller}, thread_.recent.size());
        if (is_new && thread_.recent.size() == most_recent_) {
            calls_left_ = 0;
            return;
        }
        if (is_new) {
            // In a growing trace, only the newest block says that a call is unfinished.
            const bool lasts =
                (span.outcome == trace::Outcome::kUnfinished || span.outcome == trace::Outcome::kUnknown) &&
                span.end == thread_.track->end;
            thread_.recent.push_back({.track = thread_.track->id,
                                      .name = span.name,
                                      .caller = caller,
                                      .start = span.start,
                                      .duration = span.duration() + (lasts ? thread_.time - span.end : 0),
                                      .outcome = span.outcome});
        }
        thread_.recent[row->second].calls++;
        thread_.recent[row->second].first_start = span.start;
    }

    const Selection& selection_;
    ThreadEnd& thread_;
    const size_t most_recent_;
    uint64_t calls_left_;
    const Nanos last_event_;
    trace::StackId running_ = 0;
    std::map<std::pair<trace::StackId, uint32_t>, OpenCall> open_;
    std::map<std::pair<NameId, std::optional<NameId>>, size_t> rows_;
};

bool crashed(const trace::ProcessEnd& end) {
    constexpr std::array kFaults = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
    return end.signal && std::ranges::count(kFaults, *end.signal) > 0;
}

// The present on the trace's clock, if the file is being recorded on this machine. A program that hangs adds
// nothing to its trace, so only the clock tells how long it has.
std::optional<Nanos> present_time(const trace::TraceFile& file) {
    if (file.finished || !file.channel || file.channel->pid <= 0 ||
        access(file.channel->path.c_str(), F_OK) != 0 || getpgid(file.channel->pid) < 0)
        return std::nullopt;
    const Nanos now = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
    return std::max(file.end, file.start + now - std::clamp<Nanos>(file.recording.monotonic_start, 0, now));
}

std::vector<ProcessEnding> find_endings(const Selection& selection) {
    const trace::Trace& trace = selection.trace();
    std::vector<std::optional<Nanos>> present;
    present.reserve(trace.files.size());
    for (const trace::TraceFile& file : trace.files) present.push_back(present_time(file));
    std::vector<ProcessEnding> endings;
    for (const trace::ProcessInfo& process : trace.processes) {
        const bool is_live = process.end.how == How::kRunning && present[process.file];
        const Nanos known_until = present[process.file].value_or(trace.files[process.file].end);
        endings.push_back({&process, process.end.time.value_or(known_until), is_live, process.end.tid});
    }
    return endings;
}

void rank(const Selection& selection, LastMoments& moments) {
    std::erase_if(moments.processes,
                  [&](const ProcessEnding& ending) { return !selection.has_process(ending.process->id); });
    std::ranges::sort(moments.processes, std::greater(), [](const ProcessEnding& ending) {
        return std::tuple(crashed(ending.process->end), ending.time, ending.process->start,
                          ending.process->id);
    });
    std::vector<size_t> positions(selection.trace().processes.size());
    for (size_t position = 0; position < moments.processes.size(); position++)
        positions[moments.processes[position].process->id] = position;
    std::ranges::stable_sort(moments.threads, {}, [&](const ThreadEnd& thread) {
        const size_t position = positions[thread.track->process];
        const bool was_counting = thread.last_counted && thread.last_counted->is_latest;
        return std::tuple(position, moments.processes[position].tid != thread.track->tid, !thread.innermost,
                          !was_counting, thread.recent.empty() ? 1 : -thread.recent[0].start);
    });
}

}  // namespace

bool is_reported(const Selection& selection, const Span& span) {
    // A call that was in flight when its function was demoted has no end to show.
    return span.selected && span.outcome != trace::Outcome::kDropped &&
           (selection.filter().kinds || selection.trace().names[span.name].kind != trace::Kind::kLuge);
}

LastMoments find_last_moments(const Selection& selection, size_t most_recent) {
    const trace::Trace& trace = selection.trace();
    LastMoments moments{.processes = find_endings(selection)};
    const Nanos to = selection.filter().to.value_or(INT64_MAX);
    for (const trace::TrackInfo& track : trace.tracks) {
        if (!selection.has_track(track.id) || track.is_background() || track.start >= to) continue;
        const ProcessEnding& ending = moments.processes[track.process];
        const bool runs_on =
            ending.process->end.how == How::kRunning && !track.ended && !trace.files[track.file].finished;
        const Nanos time = runs_on ? std::max(ending.time, track.end) : track.end;
        moments.threads.push_back({.track = &track,
                                   .time = std::min(time, to),
                                   .last_counted = to >= time ? track.last_counted : std::nullopt});
    }

    std::vector<std::vector<const Block*>> blocks(trace.tracks.size());
    for (const Block* block : selection.blocks()) blocks[block->header.track].push_back(block);
    const uint64_t most_calls =
        std::min(kCallsOfOneThread, kCallsOfAllThreads / (moments.threads.size() + 1) + 1);
    std::vector<trace::BlockReader> readers = trace::readers_for_workers(trace);
    parallel_for(moments.threads.size(), [&](size_t index, unsigned worker) {
        ThreadEnd& thread = moments.threads[index];
        TailReader(selection, thread, most_recent, most_calls)
            .read(readers[worker], blocks[thread.track->id]);
    });
    std::erase_if(moments.threads, [](const ThreadEnd& thread) {
        return thread.track->type == trace::Track::Type::kRanges && thread.open.empty();
    });
    std::ranges::move(find_sampled_ends(selection, moments.processes), std::back_inserter(moments.threads));
    rank(selection, moments);
    return moments;
}

std::vector<RecentCall> merge_recent(std::span<const ThreadEnd> threads, size_t limit) {
    std::vector<RecentCall> calls;
    for (size_t turn = 0, before = SIZE_MAX; std::exchange(before, calls.size()) != calls.size(); turn++) {
        for (const ThreadEnd& thread : threads)
            if (turn < thread.recent.size() && calls.size() < limit) calls.push_back(thread.recent[turn]);
    }
    // Calls that began within one step of the clock keep their order.
    std::ranges::reverse(calls);
    std::ranges::stable_sort(calls, {}, &RecentCall::start);
    return calls;
}

}  // namespace luge::analysis
