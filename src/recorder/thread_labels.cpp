// The part of ThreadDrain that reads what the program reports itself: phases, events and pauses.
#include <algorithm>

#include "recorder/pending_values.h"
#include "recorder/thread_drain.h"

namespace luge::recorder {

using channel::LabelUse;
using channel::Switched;

void ThreadDrain::use_label(trace::NameId name, LabelUse use, trace::Nanos time) {
    if (use == LabelUse::kStart) {
        builder_->start_phase(name, time);
    } else if (use == LabelUse::kStop) {
        return builder_->stop_phase(name, time);
    } else if (pending_values_.empty()) {
        builder_->add_instant(name, {}, time);
    } else {
        builder_->add_instant(name, arguments_from(pending_values_), time);
        pending_values_.clear();
    }
    timed_calls_++;
}

void ThreadDrain::note_switch(Switched switched, trace::Nanos time) {
    constexpr std::array kNames = {"luge: paused", "luge: resumed", "luge: thread paused",
                                   "luge: thread resumed", "luge: kinds changed"};
    if (static_cast<size_t>(switched) >= kNames.size()) return report_damage();
    if (switched == Switched::kThreadPaused || switched == Switched::kThreadResumed)
        is_paused_ = switched == Switched::kThreadPaused;
    builder_->add_instant(
        context_.functions.own_name(kNames[static_cast<size_t>(switched)], trace::Role::kInstant), {}, time);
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
