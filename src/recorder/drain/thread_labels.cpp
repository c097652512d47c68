// The part of ThreadDrain that reads what the program reports itself: phases, events and pauses.
#include <algorithm>

#include "recorder/drain/pending_values.h"
#include "recorder/drain/thread_drain.h"

namespace luge::recorder {

using channel::LabelUse;
using channel::Switched;

// Like read_calls. It stops at a label whose definition is yet to be read.
size_t ThreadDrain::read_labels(std::span<const channel::Record> run, StackBuilder& builder) {
    const ClockLine clock = context_.clock;
    const trace::Nanos latest = context_.now + kLatestAfterRoundStart;
    trace::Nanos time = time_;
    const channel::Record* next = run.data();
    for (const channel::Record* end = next + run.size(); next != end; next++) {
        __builtin_prefetch(next + kPrefetchedRecords);
        const channel::Record record = *next;
        if (record.kind() != channel::kLabelUse || record.stack() != 0) break;
        const std::optional<trace::NameId> name = context_.labels.find(channel::label_id(record.payload()));
        if (!name) break;
        if (const trace::Nanos stamped = clock(record.ticks()); stamped >= time && stamped <= latest)
            [[likely]]
            time = stamped;
        const LabelUse use = channel::label_use(record.payload());
        if (use == LabelUse::kStop) {
            builder.stop_phase(*name, time);
            continue;
        }
        timed_calls_++;
        if (use == LabelUse::kStart) {
            builder.start_phase(*name, time);
        } else {
            builder.add_instant(*name, arguments_from(pending_values_), time);
            pending_values_.clear();
        }
    }
    time_ = time;
    return next - run.data();
}

// A processor may read the clock for a use before it has loaded the label's id, so the definition can bear a
// later time than the use. The use then gets further turns, each later than the last.
void ThreadDrain::take_turn_of_label(bool is_defined, size_t records) {
    constexpr trace::Nanos kMostPatience = 10'000'000;
    const trace::Nanos patience = std::exchange(label_patience_, kLeastLabelPatience);
    if (is_defined) return;
    if (!damaged_ && patience < kMostPatience) {
        label_patience_ = 2 * patience;
        return;
    }
    report_damage();
    ring_.consume(records);
}

void ThreadDrain::note_switch(Switched switched, trace::Nanos time) {
    constexpr std::array kNames = {"luge: paused", "luge: resumed", "luge: thread paused",
                                   "luge: thread resumed", "luge: kinds changed"};
    if (static_cast<size_t>(switched) >= kNames.size()) return report_damage();
    if (switched == Switched::kThreadPaused || switched == Switched::kThreadResumed)
        is_paused_ = switched == Switched::kThreadPaused;
    builder_->add_instant(context_.functions.own_name({.kind = trace::Kind::kLuge,
                                                       .text = kNames[static_cast<size_t>(switched)],
                                                       .role = trace::Role::kInstant}),
                          {}, time);
    if (context_.has_reported_switch.exchange(true)) return;
    context_.gaps.add(
        {.what = "the program paused the recording or chose its kinds, so some events were left out",
         .process = track_.process,
         .time = time});
}

void ThreadDrain::report_crossings() {
    for (trace::NameId name : builder_->take_crossings()) context_.labels.note_crossing(name);
}

}  // namespace luge::recorder
