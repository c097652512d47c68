#include "analysis/why/call_picker.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "support/parallel.h"
#include "trace/sighting.h"

namespace luge::analysis {
namespace {

using trace::Span;

constexpr size_t kCallsOfADoubling = 1024;
constexpr size_t kMostSighted = 2048;

uint64_t lot_of(Nanos start) {
    const uint64_t mixed = static_cast<uint64_t>(start) * 0x9e3779b97f4a7c15;
    return (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93;
}

// Keeps the calls whose lots are the lowest.
struct Doubling {
    uint64_t calls = 0;
    uint64_t highest_lot = UINT64_MAX;
    std::vector<PickedCall> picked;

    void thin() {
        for (;; highest_lot /= 2) {
            std::erase_if(picked,
                          [&](const PickedCall& call) { return lot_of(call.stretch.from) > highest_lot; });
            if (picked.size() <= kCallsOfADoubling) return;
            if (highest_lot == 0) return picked.resize(kCallsOfADoubling);
        }
    }
};
using Doublings = std::array<Doubling, 65>;

void keep_longest(std::vector<PickedCall>& calls) {
    std::ranges::sort(calls, std::greater(),
                      [](const PickedCall& call) { return std::pair(call.duration, call.stretch.from); });
    calls.resize(std::min(calls.size(), kMostSighted));
}

class Picker {
public:
    Picker(const Selection& selection, std::span<const uint8_t> marked, std::optional<Nanos> wanted_start)
        : selection_(selection), marked_(marked), wanted_start_(wanted_start), doublings_(usable_cores()) {}

    void add(const trace::BlockReader& reader, std::span<const Span> spans, unsigned worker) {
        const trace::TrackId track = reader.block().header.track;
        Tally durations;
        uint64_t untimed_calls = 0;
        for (size_t index = 0; index < spans.size(); index++) {
            const Span& span = spans[index];
            if (!marked_[span.name] || !span.selected) continue;
            index += span.descendants;
            untimed_calls += span.begins_call && !span.has_duration();
            if (!span.begins_call || !span.has_duration()) continue;
            durations.add(span.duration());
            Doubling& doubling = doublings_[worker][std::bit_width(static_cast<uint64_t>(span.duration()))];
            doubling.calls++;
            if (lot_of(span.start) <= doubling.highest_lot) {
                doubling.picked.push_back(call_of(span, track));
                if (doubling.picked.size() > kCallsOfADoubling) doubling.thin();
            }
            if (span.start == wanted_start_) note_wanted(call_of(span, track));
        }
        std::lock_guard lock(mutex_);
        picked_.durations.add(durations);
        picked_.untimed_calls += untimed_calls;
        for (const trace::Note& note : reader.notes())
            if (note.type == trace::kSightingNote) add_sighting(note, reader.block(), spans);
    }

    PickedCalls finish() {
        for (size_t place = 0; place < Doublings().size(); place++) {
            Doubling all;
            for (const Doublings& own : doublings_) {
                all.calls += own[place].calls;
                all.highest_lot = std::min(all.highest_lot, own[place].highest_lot);
                all.picked.insert(all.picked.end(), own[place].picked.begin(), own[place].picked.end());
            }
            all.thin();
            for (const PickedCall& call : all.picked)
                picked_.timed.emplace_back(call).weight =
                    static_cast<double>(all.calls) / static_cast<double>(all.picked.size());
        }
        // Those of a crowded doubling all have low lots, and so come first, as a fair draw from all calls
        // would.
        std::ranges::sort(picked_.timed, {}, [](const PickedCall& call) {
            return std::pair(lot_of(call.stretch.from), call.stretch.track);
        });
        keep_longest(picked_.sighted);
        return std::move(picked_);
    }

private:
    static PickedCall call_of(const Span& span, trace::TrackId track) {
        return {{.track = track, .from = span.start, .to = span.end, .call = span.name, .stack = span.stack},
                span.duration()};
    }

    void note_wanted(const PickedCall& call) {
        std::lock_guard lock(mutex_);
        if (!picked_.wanted || picked_.wanted->duration < call.duration) picked_.wanted = call;
    }

    void add_sighting(const trace::Note& note, const trace::Block& block, std::span<const Span> spans) {
        using What = trace::Sighting::What;
        const auto sighting = trace::read_sighting(note.bytes, selection_.trace().files[block.file]);
        if (!sighting || sighting->what == What::kCalling || !marked_[sighting->counts[0].name]) return;
        Stretch stretch{
            .track = block.header.track, .from = note.time + sighting->delay, .least_depth = UINT32_MAX};
        stretch.to = stretch.from + sighting->length;
        if (sighting->what == What::kCaller) {
            const auto before = spans.first(note.span ? *note.span + 1 : 0);
            const auto callee = std::find_if(before.rbegin(), before.rend(), [&](const Span& span) {
                return span.start == note.time - sighting->length && span.end >= note.time;
            });
            if (callee == before.rend()) return;
            stretch = {.track = stretch.track,
                       .from = callee->start,
                       .to = callee->end,
                       .least_depth = callee->depth};
        }
        const Filter& filter = selection_.filter();
        if (stretch.from < filter.from.value_or(INT64_MIN) || stretch.from >= filter.to.value_or(INT64_MAX))
            return;
        picked_.sighted.push_back(
            {.stretch = stretch, .duration = stretch.to - stretch.from, .is_sighted = true});
        if (picked_.sighted.size() > 2 * kMostSighted) keep_longest(picked_.sighted);
    }

    const Selection& selection_;
    const std::span<const uint8_t> marked_;
    const std::optional<Nanos> wanted_start_;
    std::vector<Doublings> doublings_;  // by worker
    std::mutex mutex_;
    PickedCalls picked_;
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
