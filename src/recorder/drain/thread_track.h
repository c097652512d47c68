// One thread's track in the trace: whose it is, the calls that are open on it, and how far it has got.
#pragma once

#include <optional>

#include "recorder/drain/drain_context.h"

namespace luge::recorder {

// The overhead that Luge has caused in threads.
struct Cost {
    uint64_t probed_calls = 0;  // those that read the clock, whether or not the trace has their times
    trace::Nanos waited = 0;

    double nanoseconds(double call_cost_ns) const {
        return static_cast<double>(probed_calls) * call_cost_ns + static_cast<double>(waited);
    }
};

class ThreadTrack {
public:
    explicit ThreadTrack(DrainContext& context) : context_(context) {}

    // Before start(), the track has only a time, and can report damage.
    void start(std::shared_ptr<TracedProcess> process, trace::Track description);
    bool has_started() const { return builder_.has_value(); }
    void rename(std::string name);
    void set_last_counted(trace::LastCounted last);
    // Restarts the track at that time, once its events so far have been flushed and discarded.
    void restart(trace::Nanos time);

    // The time of a record with that time stamp. It is never before time(), whatever the ring holds.
    trace::Nanos time_of(uint64_t ticks) const;
    trace::Nanos advance_to(trace::Nanos time) { return time_ = time; }

    // Returns true if a function's entry lies outside the recording's scope, and so must not open a call.
    bool skips_entry(FunctionId function, uint64_t stack, trace::Nanos time);
    // The thread has waited for the recorder from `since` to `time`, for room in its ring or for a module.
    void add_wait(bool is_for_room, trace::Nanos since, trace::Nanos time);
    // The open calls of functions that have just been demoted will never report their exits.
    void drop_newly_demoted_calls();
    // After a jump that has made the runtime forget the open chosen calls, their exits go unreported too.
    void drop_chosen_calls(trace::Nanos time) { drop_calls_from(0, time); }

    void add_timed_calls(uint64_t calls) { timed_calls_ += calls; }
    // For a record that cost as much as a call, and became no timed call of the trace.
    void add_untimed_entry() { untimed_entries_++; }
    uint64_t timed_calls() const { return timed_calls_; }
    Cost cost() const { return {timed_calls_ + untimed_entries_, waited_}; }

    // The program has overwritten the thread's ring. Only the first report makes a gap.
    void report_damage();
    bool is_damaged() const { return is_damaged_; }

    // Whether the trace or other threads have moved on from what the journal says of this thread.
    bool is_unsaved() const { return is_unsaved_; }
    void set_unsaved(bool is_unsaved = true) { is_unsaved_ = is_unsaved; }
    // Hands the fields that a salvage needs, besides the builder's, to a Packer or an Unpacker.
    void journal_fields(auto& archive) { archive(time_, known_counters_); }

    DrainContext& context() const { return context_; }
    const std::shared_ptr<TracedProcess>& process() const { return process_; }
    const trace::Track& description() const { return description_; }
    StackBuilder& builder() { return *builder_; }
    trace::Nanos time() const { return time_; }

private:
    void drop_calls_from(uint32_t first_counter, trace::Nanos time);

    DrainContext& context_;
    std::shared_ptr<TracedProcess> process_;
    trace::Track description_;
    std::optional<StackBuilder> builder_;
    trace::Nanos time_ = 0;
    uint32_t known_counters_ = 0;  // of this many demoted functions, any open call is a chosen call
    bool is_damaged_ = false;
    bool is_unsaved_ = false;
    uint64_t timed_calls_ = 0;
    uint64_t untimed_entries_ = 0;
    trace::Nanos waited_ = 0;
    trace::Nanos waited_until_ = 0;
};

}  // namespace luge::recorder
