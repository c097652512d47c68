#include "analysis/unusual_calls.h"

#include <algorithm>
#include <map>

#include "support/parallel.h"

namespace luge::analysis {
namespace {

using trace::Block;
using trace::Span;

constexpr uint64_t kMostEvents = 64 << 20;
constexpr Nanos kLongestInterval = 1'000'000'000;
constexpr Nanos kIntervalsInARun = 10;
// A call is rare if it had happened this often at most, or in at most one of that many intervals.
constexpr Nanos kFewCalls = 3;
constexpr Nanos kIntervalsForARareCall = 10;

struct Tally {
    std::vector<uint64_t> earlier;  // by name
    std::vector<RecentCall> recent_calls;

    explicit Tally(size_t names) : earlier(names), recent_calls(names) {}

    void add(const RecentCall& call) {
        RecentCall& known = recent_calls[call.name];
        const uint64_t calls = known.calls + call.calls;
        const Nanos first =
            known.calls == 0 ? call.first_start : std::min(known.first_start, call.first_start);
        if (known.calls == 0 || call.start >= known.start) known = call;
        known.calls = calls;
        known.first_start = first;
    }
};

std::optional<Nanos> first_call(const Selection& selection, trace::ProcessId process) {
    trace::BlockReader reader(selection.trace());
    for (const Block* block : selection.blocks()) {
        if (selection.trace().tracks[block->header.track].process != process) continue;
        for (const Span& span : selection.read(reader, *block))
            if (is_reported(selection, span)) return span.from;
    }
    return std::nullopt;
}

std::optional<Nanos> last_call(const LastMoments& moments, trace::ProcessId process) {
    std::optional<Nanos> last;
    for (const ThreadEnd& thread : moments.threads) {
        if (thread.track->process == process && !thread.recent.empty())
            last = std::max(last.value_or(INT64_MIN), thread.recent[0].start);
    }
    return last;
}

// The newest blocks up to `end`. Sets `from` to where they stop being all of them.
std::vector<const Block*> blocks_before(const Selection& selection, Nanos end, std::optional<Nanos>& from) {
    std::vector<const Block*> blocks = selection.blocks();
    std::erase_if(blocks,
                  [&](const Block* block) { return block->header.from > end || block->header.calls == 0; });
    std::ranges::sort(blocks, std::greater(), [](const Block* block) { return block->header.to; });
    uint64_t events = 0;
    size_t kept = 0;
    for (; kept < blocks.size() && events < kMostEvents; kept++) events += blocks[kept]->header.items;
    if (kept < blocks.size()) from = std::min(blocks[kept]->header.to, end);
    blocks.resize(kept);
    return blocks;
}

Tally count(const Selection& selection, const std::vector<const Block*>& blocks, Nanos from, Nanos to) {
    const size_t names = selection.trace().names.size();
    std::vector<trace::BlockReader> readers = trace::readers_for_workers(selection.trace());
    std::vector<std::optional<Tally>> tallies(readers.size());
    parallel_for(blocks.size(), [&](size_t index, unsigned worker) {
        Tally& tally = tallies[worker] ? *tallies[worker] : tallies[worker].emplace(names);
        const trace::BlockHeader& header = blocks[index]->header;
        std::vector<NameId> path;
        for (const Span& span : selection.read(readers[worker], *blocks[index])) {
            if (header.to >= from) {
                path.resize(span.depth);
                path.push_back(span.name);
            }
            if (!span.begins_call || span.start > to || !span.selected) continue;
            if (span.start < from) {
                tally.earlier[span.name]++;
            } else if (is_reported(selection, span)) {
                const auto caller = span.depth > 0 ? std::optional(path[span.depth - 1]) : std::nullopt;
                tally.add({header.track, span.name, caller, span.start, span.duration(), span.outcome, 1,
                           span.start});
            }
        }
    });
    Tally total(names);
    for (const std::optional<Tally>& tally : tallies) {
        for (NameId name = 0; tally && name < names; name++) {
            total.earlier[name] += tally->earlier[name];
            if (tally->recent_calls[name].calls > 0) total.add(tally->recent_calls[name]);
        }
    }
    return total;
}

// Calls that fill most of what a flight recorder has kept of their thread may have been going on for ever.
bool has_quiet_past(const trace::Trace& trace, const RecentCall& call) {
    const std::optional<Nanos> known_from = trace.tracks[call.track].whole_from;
    return !known_from || call.first_start - *known_from > call.start - call.first_start;
}

// One unusual call that has returned says enough about all that it called.
void keep_outermost(std::vector<UnusualCall>& calls) {
    std::map<NameId, trace::Outcome> outcomes;
    for (const UnusualCall& call : calls) outcomes[call.latest.name] = call.latest.outcome;
    std::erase_if(calls, [&](const UnusualCall& call) {
        const auto caller = outcomes.find(call.latest.caller.value_or(call.latest.name));
        return caller != outcomes.end() && caller->first != call.latest.name &&
               caller->second == trace::Outcome::kReturned;
    });
}

}  // namespace

UnusualCalls find_unusual_calls(const Selection& selection, const LastMoments& moments,
                                const std::vector<bool>& is_counted) {
    UnusualCalls found{.searched_from = selection.filter().from};
    if (moments.processes.empty()) return found;
    const trace::ProcessId process = moments.processes[0].process->id;
    const std::optional<Nanos> last = last_call(moments, process);
    const std::optional<Nanos> first = last ? first_call(selection, process) : std::nullopt;
    if (!last || !first) return found;

    // Another process may have done its part after the last call of this one.
    const Nanos end = std::max(*last, std::min(moments.processes[0].time, *last + kLongestInterval));
    const std::vector<const Block*> blocks = blocks_before(selection, end, found.searched_from);
    const Nanos run = *last - std::max(*first, found.searched_from.value_or(*first));
    const Nanos interval = std::min(kLongestInterval, run / kIntervalsInARun);
    if (interval <= 0) return found;
    const auto few = static_cast<uint64_t>(std::max(kFewCalls, run / interval / kIntervalsForARareCall));

    const Tally tally = count(selection, blocks, *last - interval, end);
    for (const RecentCall& call : tally.recent_calls) {
        if (call.calls > 0 && !is_counted[call.name] && tally.earlier[call.name] <= few &&
            has_quiet_past(selection.trace(), call))
            found.calls.push_back({call, tally.earlier[call.name]});
    }
    keep_outermost(found.calls);
    std::ranges::stable_sort(found.calls, std::greater(),
                             [](const UnusualCall& call) { return call.latest.start; });
    return found;
}

}  // namespace luge::analysis
