// Measures the calls that one draining worker finishes, for the policies that decide between two rounds what
// to demote and what to take a snapshot of. It decides nothing itself.
//
// It sums each name's calls in batches, and lists the single calls that last beyond the name's threshold.
#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "trace/model.h"

namespace luge::recorder {

class CallMeter {
public:
    // Demoting a function costs about as much as timing this many calls with cold caches.
    static constexpr uint32_t kBatchCalls = 250;
    // A call this long may have been preempted, or have collected garbage, and says little about the usual
    // ones.
    static constexpr trace::Nanos kLongCallNs = 200'000;

    struct Sums {
        uint32_t calls = 0;
        uint32_t long_calls = 0;
        trace::Nanos short_ns = 0;  // of the calls that are not long
        trace::Nanos long_ns = 0;
    };
    struct Batch {
        uint32_t function;
        trace::NameId name;
        Sums sums;
        trace::Nanos span_ns;  // from the end of its first call to that of its last
    };
    struct Call {
        std::optional<uint32_t> function;  // none for a phase or a range
        trace::NameId name;
        trace::TrackId track;
        trace::Nanos duration;
        trace::Nanos end;
        bool has_waited_for_luge;
        Sums earlier;  // the calls before it in its batch
    };

    // By default, a meter lists long calls and no phases. With `lists_all`, it lists every call and phase of
    // a name until that name has been given a threshold.
    explicit CallMeter(bool lists_all) : lists_all_(lists_all) {}

    void set_threshold(trace::NameId name, trace::Nanos least_listed_ns) {
        tally_of(name).threshold = least_listed_ns;
    }

    // The track of the calls that follow.
    void set_track(trace::TrackId track) {
        track_ = track;
        waited_until_ = INT64_MIN;
    }
    void note_wait_for_luge(trace::Nanos end) { waited_until_ = end; }

    void add_call(uint32_t function, trace::NameId name, trace::Nanos duration, trace::Nanos end) {
        Tally& tally = tally_of(name);
        if (duration >= tally.threshold) [[unlikely]]
            list(function, name, duration, end);
        if (duration < kLongCallNs) [[likely]] {
            tally.sums.short_ns += duration;
        } else {
            tally.sums.long_calls++;
            tally.sums.long_ns += duration;
        }
        if (tally.sums.calls++ == 0) tally.first_end = end;
        if (tally.sums.calls == kBatchCalls) [[unlikely]]
            end_batch(function, name, end);
    }
    void add_phase(trace::NameId name, trace::Nanos duration, trace::Nanos end) {
        if (lists_all_ && duration >= tally_of(name).threshold) list(std::nullopt, name, duration, end);
    }

    std::span<const Batch> batches() const { return batches_; }
    std::span<const Call> listed_calls() const { return listed_; }
    // Empties batches() and listed_calls().
    void end_round();
    // Takes the calls that are in no batch yet.
    Sums take_unbatched(trace::NameId name) { return std::exchange(tally_of(name).sums, {}); }

private:
    struct Tally {
        trace::Nanos threshold = 0;
        trace::Nanos first_end = 0;
        Sums sums;
    };

    Tally& tally_of(trace::NameId name) {
        if (name >= tallies_.size()) [[unlikely]]
            grow(name);
        return tallies_[name];
    }
    void grow(trace::NameId name);
    void list(std::optional<uint32_t> function, trace::NameId name, trace::Nanos duration, trace::Nanos end);
    void end_batch(uint32_t function, trace::NameId name, trace::Nanos end);

    bool lists_all_;
    trace::TrackId track_ = 0;
    trace::Nanos waited_until_ = INT64_MIN;
    std::vector<Tally> tallies_;  // by name
    std::vector<Batch> batches_;
    std::vector<Call> listed_;
};

}  // namespace luge::recorder
