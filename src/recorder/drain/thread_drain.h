// Turns one thread's ring into its track.
//
// Calls concern this thread alone, so many rings can be drained at once. Messages and switches between stacks
// concern others too: draining stops at those, and the recorder takes them one by one in order of time.
#pragma once

#include <optional>

#include "recorder/calls/call_values.h"
#include "recorder/channel_file.h"
#include "recorder/clock.h"
#include "recorder/drain/label_table.h"
#include "recorder/drain/ring_reader.h"
#include "recorder/gaps.h"
#include "recorder/journal/journal.h"
#include "recorder/traced_process.h"

namespace luge::recorder {

struct Message {
    channel::MessageType type;
    trace::Nanos time;
    std::string bytes;
};

// What all threads of a recording share.
struct DrainContext {
    FunctionTable& functions;
    LabelTable& labels;
    trace::FileWriter& writer;
    Gaps& gaps;
    const ChannelFile& channel;
    ClockLine clock;
    trace::Nanos now = 0;  // when this round of draining began
    trace::StackId fibers = 0;
    trace::TrackId next_track = 0;
    std::atomic<bool> has_reported_switch = false;
    bool salvaging = false;  // then `now` is far in the future
    Scope scope;
    // Blocks are ended when their segments are due, or at this size.
    size_t block_events = 1 << 20;
};

// What Luge has taken from threads.
struct Cost {
    uint64_t probed_calls = 0;  // those that read the clock, whether or not the trace has their times
    trace::Nanos waited = 0;

    double nanoseconds(double call_cost_ns) const {
        return static_cast<double>(probed_calls) * call_cost_ns + static_cast<double>(waited);
    }
};

using ProcessFinder = std::function<std::shared_ptr<TracedProcess>(uint32_t key)>;

class ThreadDrain {
public:
    ThreadDrain(Area& area, DrainContext& context) : area_(area), context_(context), ring_(area) {}

    // Notes how far the thread has got, and whether it has ended. Returns roughly how many records wait.
    size_t look();
    // Reads on until the ring is empty or a record needs its turn.
    void drain(Heat* heat);
    // The time of that record.
    std::optional<trace::Nanos> waiting_since() const { return waiting_since_; }
    // Takes it. A message is returned, and a switch is dealt with.
    std::optional<Message> take_turn();

    void start(std::shared_ptr<TracedProcess> process, trace::Track track, const channel::ThreadStart& start);
    void inherit(ParkedFrames frames, trace::Nanos time);
    // Once its events so far have been flushed and discarded.
    void begin_anew(trace::Nanos time);
    void rename(std::string name);
    void close_abandoned_fibers(trace::Nanos time);
    // Calls of functions that have just been demoted will never report their exits.
    void drop_demoted_frames();
    // By place; none unless the thread uses them.
    std::span<channel::Counter> counters() const;
    channel::LastCounted last_counted() const { return ring_.last_counted(); }
    // Writes out what has been gathered, so that the trace can be read while it grows.
    void flush();
    void finish(trace::Nanos time, bool last_of_process);
    void report_damage();

    // The rest of this group is in thread_checkpoint.cpp. A thread's segments stay in the channel until their
    // events are in the file and the journal says so.
    void end_block_if_due();
    bool must_be_saved();
    bool has_unsaved_ranges() const { return has_unsaved_ranges_; }
    void save(Journal& journal, bool with_ranges);
    void save_as_finished(Journal& journal) const;
    void release_saved_segments() const;
    // The area of a thread that the journal knows of.
    static channel::AreaOffer saved_place(const std::string& entry);
    // Returns false if the thread was finished. Throws an Error if the entries make no sense.
    bool restore(const Journal::Entries& journal, const ProcessFinder& find_process);

    // When it was first seen to have ended.
    std::optional<trace::Nanos> ended_by() const { return ended_by_; }
    bool lags() const { return ring_.lags(); }
    bool is_exhausted() const { return ended_by_ && !waiting_since_ && !ring_.lags(); }
    bool has_grown() const { return ring_.place().sequence > 0; }
    Area& area() const { return area_; }
    // These are null until start().
    const std::shared_ptr<TracedProcess>& process() const { return process_; }
    StackBuilder* builder() { return builder_ ? &*builder_ : nullptr; }
    const trace::Track& track() const { return track_; }
    trace::Nanos time() const { return time_; }
    uint64_t handle() const { return handle_; }
    uint64_t timed_calls() const { return timed_calls_; }
    uint64_t counted_calls() const { return counted_calls_; }
    Cost cost() const { return {timed_calls_ + untimed_entries_, waited_}; }

private:
    // A record may be a little younger than its round. A time far beyond that was never a time.
    static constexpr trace::Nanos kLatestAfterRoundStart = 1'000'000'000;
    static constexpr size_t kPrefetchedRecords = 64;
    static constexpr trace::Nanos kLeastLabelPatience = 1;

    template <bool kHasScope>
    size_t read_calls(std::span<const channel::Record> run, StackBuilder& builder);
    void count_entry(uint32_t place);
    bool enter_chosen(uint32_t payload, uint64_t stack, trace::Nanos time);
    void read_jump(uint32_t target, uint64_t stack, trace::Nanos time);
    void drop_frames_from(uint32_t first_place, trace::Nanos time);
    bool passes_over(FunctionId function, uint64_t stack, trace::Nanos time);
    size_t read_other(std::span<const channel::Record> run);
    trace::Nanos time_of(uint64_t ticks) const;
    void switch_stacks(trace::Nanos time);
    void resume(const Fibers::StackPtr& stack, trace::Nanos time);
    void write_counts(bool read_counters);
    void describe_last_counted();
    void write_out();
    // These four are in thread_labels.cpp.
    size_t read_labels(std::span<const channel::Record> run, StackBuilder& builder);
    void take_turn_of_label(bool is_defined, size_t records);
    void note_switch(channel::Switched switched, trace::Nanos time);
    void report_crossings();
    // These three are in thread_events.cpp, for an adapter's message.
    bool knows_labels(std::string_view message) const;
    size_t read_event_messages(std::span<const channel::Record> run);
    void read_events(std::string_view message, trace::Nanos time);
    // These three are in thread_calls.cpp. The first two return false for a message that makes no sense.
    bool read_call_start(std::string_view message, trace::Nanos time);
    bool read_call_result(std::string_view message, trace::Nanos time);
    bool sleeps_above(uint64_t stack) const;

    Area& area_;
    DrainContext& context_;
    RingReader ring_;
    std::optional<trace::Nanos> ended_by_;
    uint32_t saved_sequence_ = 0;
    uint64_t saved_blocks_ = 0;
    bool unsaved_ = false;  // the trace or other threads have moved on from what the journal says of this one
    bool counters_unsaved_ = false;
    bool has_unsaved_ranges_ = false;
    bool damaged_ = false;
    std::optional<trace::Nanos> waiting_since_;
    trace::Nanos label_patience_ = kLeastLabelPatience;
    trace::Nanos time_ = 0;

    std::shared_ptr<TracedProcess> process_;
    trace::Track track_;
    uint64_t handle_ = 0;
    std::optional<StackBuilder> builder_;
    Fibers::StackPtr own_stack_;
    Fibers::StackPtr running_stack_;
    StackJump jump_;
    bool is_paused_ = false;
    std::string pending_values_;
    CallValues values_;

    // Both by the places of the counters.
    std::vector<uint64_t> counted_from_records_;
    std::vector<uint64_t> counters_written_;
    trace::Nanos counted_until_ = 0;
    uint32_t known_places_ = 0;  // an open call of one of these functions is a chosen call
    // The place of the last entry that was counted from a record, and the track's time then.
    std::optional<std::pair<uint32_t, trace::Nanos>> last_counted_record_;

    uint64_t timed_calls_ = 0;
    uint64_t counted_calls_ = 0;
    uint64_t untimed_entries_ = 0;  // records that became no timed call of the trace
    trace::Nanos waited_ = 0;
    trace::Nanos waited_until_ = 0;
};

}  // namespace luge::recorder
