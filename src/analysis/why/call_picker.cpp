#include "analysis/why/call_picker.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "analysis/why/untimed_calls.h"
#include "support/parallel.h"

namespace luge::analysis {
namespace {

using trace::Span;

constexpr size_t kCallsOfADoubling = 1024;
constexpr uint64_t kMostCallsInTally = 1U << 31;

uint64_t hash_of(Nanos start) {
    const uint64_t mixed = static_cast<uint64_t>(start) * 0x9e3779b97f4a7c15;
    return (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
}

// The calls whose durations lie within one power of two. It keeps those with the lowest hashes, which is a
// random sample that is the same on every run.
struct Doubling {
    uint64_t calls = 0;
    uint64_t highest_hash = UINT64_MAX;
    std::vector<PickedCall> picked;

    void thin() {
        for (;; highest_hash /= 2) {
            std::erase_if(picked,
                          [&](const PickedCall& call) { return hash_of(call.stretch.from) > highest_hash; });
            if (picked.size() <= kCallsOfADoubling) return;
            if (highest_hash == 0) return picked.resize(kCallsOfADoubling);
        }
    }
};
using Doublings = std::array<Doubling, 65>;

class Picker {
public:
    Picker(const Selection& selection, std::span<const uint8_t> marked, std::optional<Nanos> wanted_start)
        : marked_(marked),
          wanted_start_(wanted_start),
          doublings_(usable_cores()),
          picked_{.evidence = std::make_shared<const Evidence>(selection.trace())} {
        for (NameId name = 0; name < marked.size() && !untimed_; name++)
            if (marked[name] != 0 && !picked_.evidence->is_always_timed(name))
                untimed_.emplace(*picked_.evidence, selection, marked);
    }

    void add(const trace::BlockReader& reader, std::span<const Span> spans, unsigned worker) {
        const trace::TrackId track = reader.block().header.track;
        const std::vector<uint32_t> weights = weights_of(reader, spans);
        Sums sums;
        for (size_t index = 0; index < spans.size(); index++) {
            const Span& span = spans[index];
            if (!marked_[span.name] || !span.selected) continue;
            const uint32_t chosen_from = weights.empty() ? 1 : weights[index];
            sums.inner_calls +=
                std::ranges::count_if(spans.subspan(index + 1, span.descendants), [&](const Span& inner) {
                    return marked_[inner.name] && inner.selected && inner.begins_call;
                });
            index += span.descendants;
            sums.calls_in_flight += span.begins_call && !span.has_duration();
            if (!span.begins_call || !span.has_duration()) continue;
            sums.timed_calls++;
            sums.durations.add(span.duration(), chosen_from);
            if ((sums.all_calls += chosen_from) > kMostCallsInTally) empty(sums);
            Doubling& doubling = doublings_[worker][std::bit_width(static_cast<uint64_t>(span.duration()))];
            doubling.calls++;
            if (hash_of(span.start) <= doubling.highest_hash) {
                doubling.picked.push_back(call_of(span, track, chosen_from));
                if (doubling.picked.size() > kCallsOfADoubling) doubling.thin();
            }
            if (span.start == wanted_start_) note_wanted(call_of(span, track, chosen_from));
        }
        empty(sums);
        if (untimed_) untimed_->add(reader, spans);
    }

    PickedCalls finish() {
        for (size_t bucket = 0; bucket < Doublings().size(); bucket++) {
            Doubling all;
            for (const Doublings& own : doublings_) {
                all.calls += own[bucket].calls;
                all.highest_hash = std::min(all.highest_hash, own[bucket].highest_hash);
                all.picked.insert(all.picked.end(), own[bucket].picked.begin(), own[bucket].picked.end());
            }
            all.thin();
            for (const PickedCall& call : all.picked)
                picked_.timed.emplace_back(call).weight =
                    static_cast<double>(all.calls) / static_cast<double>(all.picked.size());
        }
        // The picked calls of a crowded doubling all have low hashes, and so come first, as a fair draw from
        // all calls would.
        std::ranges::sort(picked_.timed, {}, [](const PickedCall& call) {
            return std::pair(hash_of(call.stretch.from), call.stretch.track);
        });
        if (untimed_ && picked_.timed_calls > 0) {
            constexpr double kMostCalls = 90;  // percent
            const double probe_ns = picked_.evidence->trace.timed_call_cost_ns() / 2;
            const double usual_ns = static_cast<double>(picked_.durations.percentile(kMostCalls)) - probe_ns;
            for (const Stretch& stretch : untimed_->finish(static_cast<Nanos>(usual_ns))) {
                picked_.untimed.push_back({stretch, stretch.to - stretch.from});
                if (stretch.from == wanted_start_ && !picked_.wanted) picked_.wanted = picked_.untimed.back();
            }
        }
        return std::move(picked_);
    }

private:
    struct Sums {
        Tally durations;
        uint64_t all_calls = 0;
        uint64_t timed_calls = 0;
        uint64_t calls_in_flight = 0;
        uint64_t inner_calls = 0;
    };

    static PickedCall call_of(const Span& span, trace::TrackId track, uint64_t chosen_from) {
        return {.stretch = {.track = track,
                            .from = span.start,
                            .to = span.end,
                            .call = span.name,
                            .stack = span.stack},
                .duration = span.duration(),
                .chosen_from = chosen_from};
    }

    // By span, how many calls each stands for. Empty if all calls of the marked names are timed.
    std::vector<uint32_t> weights_of(const trace::BlockReader& reader, std::span<const Span> spans) const {
        std::vector<uint32_t> weights(untimed_ ? spans.size() : 0, 1);
        for (const trace::Note& note : reader.notes())
            if (note.type == trace::kWeightNote && note.span && untimed_)
                weights[*note.span] = std::min(trace::read_weight_note(note.bytes), kMostCallsInTally - 1);
        return weights;
    }

    void empty(Sums& sums) {
        const std::scoped_lock lock(mutex_);
        picked_.durations.add(sums.durations);
        picked_.timed_calls += sums.timed_calls;
        picked_.calls_in_flight += sums.calls_in_flight;
        picked_.inner_calls += sums.inner_calls;
        sums = {};
    }

    void note_wanted(const PickedCall& call) {
        std::lock_guard lock(mutex_);
        if (!picked_.wanted || picked_.wanted->duration < call.duration) picked_.wanted = call;
    }

    const std::span<const uint8_t> marked_;
    const std::optional<Nanos> wanted_start_;
    std::vector<Doublings> doublings_;  // by worker
    std::mutex mutex_;
    PickedCalls picked_;
    std::optional<UntimedCalls> untimed_;
};

}  // namespace

PickedCalls pick_calls(const Selection& selection, std::span<const uint8_t> marked_names,
                       std::optional<Nanos> wanted_start) {
    Picker picker(selection, marked_names, wanted_start);
    selection.for_each_block([&](const trace::BlockReader& reader, std::span<Span> spans, unsigned worker) {
        if (!selection.trace().tracks[reader.block().header.track].is_background())
            picker.add(reader, spans, worker);
    });
    return picker.finish();
}

}  // namespace luge::analysis
