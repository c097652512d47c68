// Each worker sums the blocks that it reads, and empties its sums into the shared ones when they outgrow
// its share of memory. So memory follows the number of names, and not that of calls or cores.
#include "analysis/statistics.h"

#include <cmath>
#include <deque>
#include <mutex>

#include "support/parallel.h"

namespace luge::analysis {
namespace {

using trace::Span;

constexpr size_t kBytesForWorkers = 96 << 20;
constexpr size_t kLeastBytesForWorker = 2 << 20;
constexpr uint64_t kMostSpansInTally = 1U << 31;
// An estimate multiplies its sample thousands of times, and with it any call that happened to be preempted.
// So no call counts for more than this there.
constexpr uint64_t kLongestTypicalNs = 20'000;

// Most spans are a whole call, which the distribution of durations already has. So the first two sums hold
// only the difference, modulo 2^64.
struct Sums {
    uint64_t further_calls = 0;
    uint64_t further_ns = 0;
    uint64_t recursive_ns = 0;  // inside another span of the same name
    uint64_t in_callees_ns = 0;
    // For estimates.
    uint64_t callees = 0;  // the timed calls made directly from these spans
    uint64_t descendants = 0;
    uint64_t outermost = 0;  // the timed calls that had no timed caller
    uint64_t excess_ns = 0;  // over kLongestTypicalNs
    uint64_t excess_in_callees_ns = 0;

    void add(const Sums& more) {
        further_calls += more.further_calls;
        further_ns += more.further_ns;
        recursive_ns += more.recursive_ns;
        in_callees_ns += more.in_callees_ns;
        callees += more.callees;
        descendants += more.descendants;
        outermost += more.outermost;
        excess_ns += more.excess_ns;
        excess_in_callees_ns += more.excess_in_callees_ns;
    }
};

struct Shared {
    std::mutex mutex;
    std::vector<Sums> sums;
    std::vector<NameStatistics> rows;
    uint64_t traced_ns = 0;
};

class Worker {
public:
    explicit Worker(const Selection& selection)
        : measures_at_begin_(selection.knows_ends_everywhere()),
          estimates_(!selection.trace().count_blocks.empty()),
          slot_of_name_(selection.trace().names.size()) {}

    void add(std::span<const Span> spans, bool is_background) {
        if (callers_.size() <= spans.size()) callers_.resize(spans.size() + 1);
        callers_[0] = is_background ? &unselected_ : &outside_;
        for (Slot& slot : slots_) slot.covered_until = INT64_MIN;
        Sums** const callers = callers_.data();
        for (const Span& span : spans) {
            Sums& caller = *callers[span.depth];
            caller.in_callees_ns += span.to - span.from;
            Sums& own = span.selected ? add(span) : unselected_;
            callers[span.depth + 1] = &own;
            if (estimates_) add_for_estimates(span, own, caller);
        }
        spans_ += spans.size();
    }

    bool is_full() const {
        size_t bytes = slots_.size() * sizeof(Slot);
        for (const Slot& slot : slots_) bytes += slot.durations.heap_bytes();
        return bytes > std::max(kLeastBytesForWorker, kBytesForWorkers / usable_cores()) ||
               spans_ > kMostSpansInTally;
    }

    void empty_into(Shared& shared) {
        std::lock_guard lock(shared.mutex);
        shared.traced_ns += std::exchange(outside_, {}).in_callees_ns;
        for (const Slot& slot : slots_) {
            shared.sums[slot.name].add(slot.sums);
            shared.rows[slot.name].durations.add(slot.durations);
            slot_of_name_[slot.name] = nullptr;
        }
        slots_.clear();
        spans_ = 0;
    }

private:
    struct Slot {
        Tally durations;
        Nanos covered_until = INT64_MIN;  // the end of this name's last outermost span
        Sums sums;
        NameId name = 0;
    };

    Sums& add(const Span& span) {
        Slot* slot = slot_of_name_[span.name];
        if (!slot) [[unlikely]]
            slot = add_slot(span.name);
        const Nanos length = span.to - span.from;
        if (span.from >= slot->covered_until) {
            slot->covered_until = span.to;
        } else {
            slot->sums.recursive_ns += length;
        }
        if (span.begins_call && span.has_duration() && span.to == span.end) [[likely]] {
            slot->durations.add(length);
        } else {
            add_part_of_call(span, *slot);
        }
        return slot->sums;
    }

    [[gnu::noinline]] Slot* add_slot(NameId name) {
        return slot_of_name_[name] = &slots_.emplace_back(Slot{.name = name});
    }

    // Each call is measured once: at its last span, unless all of them know the duration.
    [[gnu::noinline]] void add_part_of_call(const Span& span, Slot& slot) const {
        slot.sums.further_calls += span.begins_call;
        slot.sums.further_ns += span.to - span.from;
        if (!span.has_duration() || (measures_at_begin_ ? !span.begins_call : span.inherited)) return;
        slot.durations.add(span.duration());
        slot.sums.further_calls--;
        slot.sums.further_ns -= span.duration();
    }

    static void add_for_estimates(const Span& span, Sums& own, Sums& caller) {
        const uint64_t excess =
            std::max<uint64_t>(span.to - span.from, kLongestTypicalNs) - kLongestTypicalNs;
        own.excess_ns += excess;
        own.descendants += span.descendants;
        own.outermost += span.depth == 0 && span.begins_call;
        caller.excess_in_callees_ns += excess;
        caller.callees += span.begins_call;
    }

    bool measures_at_begin_;
    bool estimates_;
    std::vector<Slot*> slot_of_name_;
    std::deque<Slot> slots_;
    std::vector<Sums*> callers_;  // by depth, the open span one level up
    Sums outside_;                // these two stand for callers that have no row
    Sums unselected_;
    uint64_t spans_ = 0;
};

// A counted call is taken to be like the timed ones without their probes. Half a timed call's cost falls
// inside it and half in its caller.
void add_estimate(NameStatistics& row, const Sums& sums, uint64_t counted, double probe_cost) {
    // With the calls that were dropped in flight, since their spans are in the sums too.
    const auto timed = static_cast<double>(row.calls);
    row.calls += counted;
    if (row.timed_calls() == 0) return;
    auto for_counted = [&](uint64_t measured, double probes) {
        const double net = static_cast<double>(static_cast<int64_t>(measured)) - probes * probe_cost;
        return std::clamp<double>(std::round(net / timed * static_cast<double>(counted)), 0, trace::kMaxTime);
    };
    const uint64_t in_spans_ns = row.total_ns + sums.recursive_ns;
    const uint64_t typical_ns = in_spans_ns - sums.excess_ns;
    const uint64_t typical_in_callees_ns = sums.in_callees_ns - sums.excess_in_callees_ns;
    const double self =
        for_counted(typical_ns - typical_in_callees_ns, (timed + static_cast<double>(sums.callees)) / 2);
    const double summed = for_counted(typical_ns, timed / 2 + static_cast<double>(sums.descendants));
    const double outermost_share = static_cast<double>(row.total_ns) /
                                   static_cast<double>(std::max<uint64_t>({in_spans_ns, row.total_ns, 1}));
    row.counted_self_ns = static_cast<uint64_t>(self);
    row.self_ns += row.counted_self_ns;
    row.total_ns += static_cast<uint64_t>(std::max(self, summed * outermost_share));
    row.summed_ns += static_cast<uint64_t>(std::max(self, summed));
    row.calls_in_sum += counted;
}

}  // namespace

Statistics compute_statistics(const Selection& selection) {
    const size_t names = selection.trace().names.size();
    Shared shared{.sums = std::vector<Sums>(names), .rows = std::vector<NameStatistics>(names)};
    std::vector<Worker> workers(usable_cores(), Worker(selection));
    selection.for_each_block([&](const trace::BlockReader& reader, std::span<Span> spans, unsigned index) {
        workers[index].add(spans, selection.trace().tracks[reader.block().header.track].is_background());
        if (workers[index].is_full()) workers[index].empty_into(shared);
    });
    for (Worker& worker : workers) worker.empty_into(shared);

    Statistics statistics{.rows = std::move(shared.rows), .traced_ns = shared.traced_ns};
    const std::vector<uint64_t> counted = selection.counted_calls();
    const double probe_cost = selection.trace().timed_call_cost_ns();
    for (NameId name = 0; name < names; name++) {
        const Sums& sums = shared.sums[name];
        NameStatistics& row = statistics.rows[name];
        row.name = name;
        // A call whose entry was in a damaged block still shows by its end.
        row.calls = row.timed_calls() + std::max<int64_t>(static_cast<int64_t>(sums.further_calls), 0);
        const uint64_t in_spans_ns = row.durations.sum() + sums.further_ns;
        row.total_ns = in_spans_ns - sums.recursive_ns;
        row.self_ns = in_spans_ns - sums.in_callees_ns;
        row.summed_ns = row.durations.sum();
        row.calls_in_sum = row.timed_calls();
        if (selection.filter().looks_at_calls()) {
            statistics.counted_calls_left_out += counted[name];
        } else if (counted[name] > 0) {
            // No timed call holds the time of those that have no timed caller.
            const double share_outside =
                static_cast<double>(sums.outermost) / static_cast<double>(std::max<uint64_t>(row.calls, 1));
            const uint64_t timed_ns = row.total_ns;
            add_estimate(row, sums, counted[name], probe_cost);
            statistics.traced_ns +=
                static_cast<uint64_t>(static_cast<double>(row.total_ns - timed_ns) * share_outside);
        }
    }
    // A function's later calls may have come from elsewhere than its timed ones.
    for (const NameStatistics& row : statistics.rows)
        if (row.estimated()) statistics.traced_ns = std::max(statistics.traced_ns, row.self_ns);
    std::erase_if(statistics.rows,
                  [](const NameStatistics& row) { return row.calls == 0 && row.total_ns == 0; });
    return statistics;
}

}  // namespace luge::analysis
