// A wait names the lock's holder at its start. While it lasts, each unlock is recorded, and so is each other
// thread that has had to wait before it took the lock.
#include "analysis/open_waits.h"

#include <algorithm>

#include "analysis/wake_ups.h"
#include "trace/arguments.h"

namespace luge::analysis {
namespace {

using trace::Activity;
using Lock = std::pair<trace::ProcessId, uint64_t>;

struct Started {
    Nanos time = 0;
    std::string arguments;
};

struct History {
    Nanos last_unlock = INT64_MIN;
    Nanos last_taken = INT64_MIN;
    int taker = 0;
};

bool is_on_thread(const ThreadEnd& thread) { return thread.track->type == trace::Track::Type::kThread; }

// Also adds the waits that were found at attaching.
std::map<Lock, History> read_histories(const Selection& chosen, std::span<const ThreadEnd> threads,
                                       std::map<trace::TrackId, Started>& started) {
    const trace::Trace& trace = chosen.trace();
    Filter filter{.to = chosen.filter().to};
    for (const auto& [track, wait] : started)
        filter.from = std::min(filter.from.value_or(wait.time), wait.time);
    for (const trace::Name& name : trace.names) {
        if (name.meaning == trace::Meaning::kFoundWaiting) filter.from = 0;
        if (name.meaning == trace::Meaning::kFoundWaiting || name.activity == Activity::kLock ||
            name.activity == Activity::kUnlock)
            filter.only_ids.push_back(name.id);
    }
    std::map<Lock, History> histories;
    if (!filter.from || filter.only_ids.empty() || *filter.from >= filter.to.value_or(INT64_MAX))
        return histories;
    const Selection selection(trace, filter, Selection::Ends::kEverywhere);
    CallStream stream(selection);
    while (const Call* call = stream.next()) {
        const trace::TrackInfo& track = trace.tracks[call->track];
        const trace::Name& name = trace.names[call->name];
        if (name.meaning == trace::Meaning::kFoundWaiting) {
            const auto thread = std::ranges::find(threads, &track, &ThreadEnd::track);
            if (thread != threads.end() && thread->recent.empty() && thread->innermost)
                started[track.id] = {call->start, std::string(call->arguments)};
            continue;
        }
        History& history = histories[{track.process, object_of(call->arguments)}];
        if (name.activity == Activity::kUnlock) history.last_unlock = call->start;
        const bool has_failed =
            trace::find_argument(trace::read_arguments(call->arguments), trace::kErrorKey) != nullptr;
        if (name.activity == Activity::kLock && call->outcome == trace::Outcome::kReturned && !has_failed &&
            call->end > history.last_taken && call->end < filter.to.value_or(INT64_MAX))
            history = {history.last_unlock, call->end, track.tid};
    }
    return histories;
}

std::optional<OpenWait> wait_of(const trace::TrackInfo& thread, const Started& started,
                                const std::map<Lock, History>& histories) {
    const std::vector<trace::Argument> arguments = trace::read_arguments(started.arguments);
    auto number = [&](std::string_view key) {
        const trace::Argument* found = trace::find_argument(arguments, key);
        const double value = found != nullptr ? trace::value_number(found->value) : 0;
        return value > 0 && value < INT32_MAX ? std::optional(static_cast<int>(value)) : std::nullopt;
    };
    if (number(trace::kThreadKey)) return OpenWait{&thread, "", number(trace::kThreadKey)};
    const uint64_t address = object_of(started.arguments);
    if (address == 0) return std::nullopt;
    const trace::Argument* name = trace::find_argument(arguments, trace::kObjectNameKey);
    OpenWait wait{&thread, arguments[0].key + " " + trace::value_text(name != nullptr ? *name : arguments[0]),
                  number(trace::kHolderKey)};
    if (const auto found = histories.find({thread.process, address});
        found != histories.end() && found->second.last_unlock > started.time) {
        const History& history = found->second;
        wait.awaited_id =
            history.last_taken > history.last_unlock ? std::optional(history.taker) : std::nullopt;
    }
    return wait;
}

std::vector<std::vector<size_t>> find_cycles(std::span<const OpenWait> waits) {
    std::map<const trace::TrackInfo*, size_t> by_thread;
    for (size_t index = 0; index < waits.size(); index++) by_thread[waits[index].thread] = index;
    std::vector<std::vector<size_t>> cycles;
    std::vector<bool> is_seen(waits.size());
    for (size_t first = 0; first < waits.size(); first++) {
        std::vector<size_t> chain;
        auto next = by_thread.find(waits[first].thread);
        for (; next != by_thread.end() && !is_seen[next->second];
             next = by_thread.find(waits[next->second].awaited))
            is_seen[chain.emplace_back(next->second)] = true;
        const auto again = next != by_thread.end() ? std::ranges::find(chain, next->second) : chain.end();
        if (again != chain.end()) cycles.emplace_back(again, chain.end());
    }
    return cycles;
}

}  // namespace

OpenWaits find_open_waits(const Selection& selection, std::span<const ThreadEnd> threads) {
    const trace::Trace& trace = selection.trace();
    std::map<trace::TrackId, Started> started;
    for (const ThreadEnd& thread : threads) {
        const auto innermost = std::ranges::find(thread.open, thread.innermost, &OpenCall::name);
        const Activity activity =
            innermost != thread.open.end() ? trace.names[innermost->name].activity : Activity::kNone;
        if (is_on_thread(thread) && (activity == Activity::kLock || activity == Activity::kJoin))
            started[thread.track->id] = {innermost->start, innermost->arguments};
    }
    const std::map<Lock, History> histories = read_histories(selection, threads, started);

    // A thread's id may be used again, and the latest to have it is meant.
    std::map<std::pair<trace::ProcessId, int>, const trace::TrackInfo*> by_id;
    for (const trace::TrackInfo& track : trace.tracks)
        if (track.type == trace::Track::Type::kThread) by_id[{track.process, track.tid}] = &track;
    OpenWaits open;
    for (const auto& [track, start] : started) {
        std::optional<OpenWait> wait = wait_of(trace.tracks[track], start, histories);
        if (!wait) continue;
        if (const auto found = by_id.find({wait->thread->process, wait->awaited_id.value_or(0)});
            found != by_id.end())
            wait->awaited = found->second;
        open.waits.push_back(std::move(*wait));
    }
    open.deadlocks = find_cycles(open.waits);
    return open;
}

}  // namespace luge::analysis
