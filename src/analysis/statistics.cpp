// Each worker sums the blocks that it reads, and empties its sums into the shared ones when they outgrow
// its share of memory. So memory follows the number of names, and not that of calls or cores.
#include "analysis/statistics.h"

#include <cmath>
#include <mutex>

#include "support/parallel.h"

namespace luge::analysis {
namespace {

using trace::Span;

constexpr size_t kBytesForWorkers = 48 << 20;
constexpr size_t kLeastBytesForWorker = 2 << 20;
constexpr uint64_t kMostSpansInTally = 1U << 31;
// An estimate multiplies its sample thousands of times, and with it any call that happened to be preempted.
// So no call counts for more than this there.
constexpr uint64_t kLongestTypicalNs = 20'000;

struct Sums {
    uint64_t calls = 0;
    uint64_t total_ns = 0;
    uint64_t in_spans_ns = 0;
    uint64_t in_callees_ns = 0;
    uint64_t callees = 0;  // the timed calls made directly from these spans
    uint64_t descendants = 0;
    uint64_t excess_ns = 0;  // over kLongestTypicalNs
    uint64_t excess_in_callees_ns = 0;

    void add(const Sums& more) {
        calls += more.calls;
        total_ns += more.total_ns;
        in_spans_ns += more.in_spans_ns;
        in_callees_ns += more.in_callees_ns;
        callees += more.callees;
        descendants += more.descendants;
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
        : measure_at_begin_(selection.knows_ends_everywhere()),
          slot_of_name_(selection.trace().names.size()) {}

    void add(const trace::Block& block, std::span<const Span> spans) {
        if (callers_.size() <= spans.size()) callers_.resize(spans.size() + 1);
        for (Slot& slot : slots_) slot.covered_until = INT64_MIN;
        for (const Span& span : spans) add(span);
        spans_ += block.header.items;
    }

    bool is_full() const {
        size_t bytes = slots_.size() * sizeof(Slot);
        for (const Slot& slot : slots_) bytes += slot.durations.heap_bytes();
        return bytes > std::max(kLeastBytesForWorker, kBytesForWorkers / usable_cores()) ||
               spans_ > kMostSpansInTally;
    }

    void empty_into(Shared& shared) {
        std::lock_guard lock(shared.mutex);
        shared.traced_ns += slots_[kOutside].sums.in_callees_ns;
        for (const Slot& slot : std::span(slots_).subspan(kFirstName)) {
            shared.sums[slot.name].add(slot.sums);
            shared.rows[slot.name].durations.add(slot.durations);
            slot_of_name_[slot.name] = 0;
        }
        slots_.assign(kFirstName, {});
        spans_ = 0;
    }

private:
    struct Slot {
        Tally durations;
        Sums sums;
        Nanos covered_until = INT64_MIN;  // the end of this name's last outermost span
        NameId name = 0;
    };
    // Two slots stand for callers that have no row.
    enum : uint32_t { kOutside, kUnselected, kFirstName };

    void add(const Span& span) {
        const auto length = static_cast<uint64_t>(span.to - span.from);
        Sums& caller = slots_[callers_[span.depth]].sums;
        caller.in_callees_ns += length;
        caller.callees += span.begins_call;
        const uint64_t excess = length > kLongestTypicalNs ? length - kLongestTypicalNs : 0;
        if (excess > 0) caller.excess_in_callees_ns += excess;
        if (!span.selected) {
            callers_[span.depth + 1] = kUnselected;
            return;
        }
        uint32_t& index = slot_of_name_[span.name];
        if (index == 0) [[unlikely]] {
            index = slots_.size();
            slots_.push_back({.name = span.name});
        }
        callers_[span.depth + 1] = index;
        Slot& slot = slots_[index];
        slot.sums.calls += span.begins_call;
        slot.sums.in_spans_ns += length;
        if (excess > 0) slot.sums.excess_ns += excess;
        slot.sums.descendants += span.descendants;
        slot.sums.total_ns += span.from >= slot.covered_until ? length : 0;
        slot.covered_until = std::max(slot.covered_until, span.to);
        // Each call is measured once: at its last span, unless all of them know the duration.
        if (span.has_duration() && (measure_at_begin_ ? span.begins_call : !span.inherited))
            slot.durations.add(span.duration());
    }

    bool measure_at_begin_;
    std::vector<uint32_t> slot_of_name_;
    std::vector<Slot> slots_{kFirstName};
    std::vector<uint32_t> callers_{kOutside};  // by depth, the slot of the open span one level up
    uint64_t spans_ = 0;
};

// A counted call is taken to be like the timed ones without their probes. Half a timed call's cost falls
// inside it and half in its caller.
void add_estimate(NameStatistics& row, const Sums& sums, uint64_t counted, double probe_cost) {
    row.calls += counted;
    if (row.timed_calls() == 0) return;
    const auto timed = static_cast<double>(row.timed_calls());
    auto for_counted = [&](uint64_t measured, double probes) {
        const double net = static_cast<double>(static_cast<int64_t>(measured)) - probes * probe_cost;
        return std::clamp<double>(std::round(net / timed * static_cast<double>(counted)), 0, trace::kMaxTime);
    };
    const uint64_t typical_ns = sums.in_spans_ns - sums.excess_ns;
    const uint64_t typical_in_callees_ns = sums.in_callees_ns - sums.excess_in_callees_ns;
    const double self =
        for_counted(typical_ns - typical_in_callees_ns, (timed + static_cast<double>(sums.callees)) / 2);
    const double summed = for_counted(typical_ns, timed / 2 + static_cast<double>(sums.descendants));
    const double outermost_share =
        static_cast<double>(sums.total_ns) /
        static_cast<double>(std::max<uint64_t>({sums.in_spans_ns, sums.total_ns, 1}));
    row.self_ns += static_cast<uint64_t>(self);
    row.total_ns += static_cast<uint64_t>(std::max(self, summed * outermost_share));
    row.summed_ns += static_cast<uint64_t>(std::max(self, summed));
    row.calls_in_sum += counted;
}

double probe_cost_of(const trace::Trace& trace) {
    double sum = 0;
    for (const trace::TraceFile& file : trace.files) sum += file.recording.timed_call_cost_ns;
    return std::isfinite(sum) && sum > 0 ? sum / static_cast<double>(trace.files.size()) : 0;
}

}  // namespace

Statistics compute_statistics(const Selection& selection) {
    const size_t names = selection.trace().names.size();
    Shared shared{.sums = std::vector<Sums>(names), .rows = std::vector<NameStatistics>(names)};
    std::vector<Worker> workers(usable_cores(), Worker(selection));
    selection.for_each_block([&](const trace::Block& block, std::span<Span> spans, unsigned index) {
        workers[index].add(block, spans);
        if (workers[index].is_full()) workers[index].empty_into(shared);
    });
    for (Worker& worker : workers) worker.empty_into(shared);

    Statistics statistics{.rows = std::move(shared.rows), .traced_ns = shared.traced_ns};
    const std::vector<uint64_t> counted = selection.counted_calls();
    const double probe_cost = probe_cost_of(selection.trace());
    for (NameId name = 0; name < names; name++) {
        const Sums& sums = shared.sums[name];
        NameStatistics& row = statistics.rows[name];
        row.name = name;
        // A call whose entry was in a damaged block still shows by its end.
        row.calls = std::max(sums.calls, row.timed_calls());
        row.total_ns = sums.total_ns;
        row.self_ns = sums.in_spans_ns - sums.in_callees_ns;
        row.summed_ns = row.durations.sum();
        row.calls_in_sum = row.timed_calls();
        if (selection.filter().looks_at_calls()) {
            statistics.counted_calls_left_out += counted[name];
        } else if (counted[name] > 0) {
            add_estimate(row, sums, counted[name], probe_cost);
        }
    }
    std::erase_if(statistics.rows,
                  [](const NameStatistics& row) { return row.calls == 0 && row.total_ns == 0; });
    return statistics;
}

}  // namespace luge::analysis
