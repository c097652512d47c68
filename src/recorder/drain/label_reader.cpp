#include "recorder/drain/label_reader.h"

#include <cstddef>
#include <cstring>

#include "recorder/base/packing.h"
#include "recorder/drain/pending_values.h"
#include "trace/arguments.h"

namespace luge::recorder {
namespace {

using channel::LabelUse;
using channel::Switched;

// Without a text if the program has overwritten the message.
std::pair<const char*, trace::Meaning> mark_for(Switched switched) {
    switch (switched) {
        case Switched::kProcessPaused:
            return {"luge: paused", trace::Meaning::kPause};
        case Switched::kProcessResumed:
            return {"luge: resumed", trace::Meaning::kResume};
        case Switched::kThreadPaused:
            return {"luge: thread paused", trace::Meaning::kThreadPause};
        case Switched::kThreadResumed:
            return {"luge: thread resumed", trace::Meaning::kThreadResume};
        case Switched::kKindsChanged:
            return {"luge: kinds changed", trace::Meaning::kKindsChange};
    }
    return {};
}

// The program may be overwriting the message, so a second pass need not see what the first did.
template <typename Visit>
void for_each_event(std::string_view events, Visit visit) {
    using channel::AdapterEvent;
    while (events.size() >= sizeof(AdapterEvent)) {
        // Field by field: a copy of the packed whole stalls the processor for longer than all the rest takes.
        uint32_t payload = 0;
        uint16_t note_size = 0;
        std::memcpy(&payload, events.data() + offsetof(AdapterEvent, label_payload), sizeof payload);
        std::memcpy(&note_size, events.data() + offsetof(AdapterEvent, note_size), sizeof note_size);
        const std::string_view note = events.substr(sizeof(AdapterEvent), note_size);
        events.remove_prefix(sizeof(AdapterEvent) + note.size());
        if (const uint32_t label = channel::label_id(payload); label != 0)
            visit(label, channel::label_use(payload), note);
    }
}

}  // namespace

size_t LabelReader::read_uses(std::span<const channel::Record> run) {
    const DrainContext& context = track_.context();
    StackBuilder& builder = track_.builder();
    const ClockLine clock = context.clock;
    const trace::Nanos latest = context.now + kLatestAfterRoundStart;
    trace::Nanos time = track_.time();
    const channel::Record* next = run.data();
    for (const channel::Record* end = next + run.size(); next != end; next++) {
        __builtin_prefetch(next + kPrefetchedRecords);
        const channel::Record record = *next;
        if (record.kind() != channel::kLabelUse || record.stack() != 0) break;
        const std::optional<trace::NameId> name = context.labels.find(channel::label_id(record.payload()));
        if (!name) break;
        if (const trace::Nanos stamped = clock(record.ticks()); stamped >= time && stamped <= latest)
            [[likely]]
            time = stamped;
        const LabelUse use = channel::label_use(record.payload());
        if (use == LabelUse::kStop) {
            builder.stop_phase(*name, time);
            continue;
        }
        track_.add_timed_calls(1);
        if (use == LabelUse::kStart) {
            builder.start_phase(*name, time);
        } else {
            builder.add_instant(*name, arguments_from(pending_values_), time);
            pending_values_.clear();
        }
    }
    track_.advance_to(time);
    return next - run.data();
}

bool LabelReader::read_value(std::string_view message) { return add_value_piece(pending_values_, message); }

bool LabelReader::read_adapter_events(std::string_view message, trace::Nanos time) {
    const LabelTable& labels = track_.context().labels;
    const std::optional<uint64_t> head = take_head<uint64_t>(message);
    bool knows_all = head.has_value();
    for_each_event(message, [&](uint32_t label, LabelUse, std::string_view) {
        knows_all = knows_all && labels.find(label);
    });
    if (!knows_all) return false;

    const uint64_t stack = channel::stack_address(*head);
    track_.advance_to(time);
    for_each_event(message, [&](uint32_t label, LabelUse use, std::string_view note) {
        const std::optional<trace::NameId> name = labels.find(label);
        if (!name) return track_.report_damage();
        if (use == LabelUse::kStop) return track_.builder().stop_reported(*name, stack, note, time);
        track_.add_timed_calls(1);
        if (use == LabelUse::kStart) return track_.builder().start_reported(*name, stack, note, time);
        track_.builder().add_instant(*name, note, time);
    });
    return true;
}

void LabelReader::read_switch(channel::Switch change, trace::Nanos time) {
    const Switched switched = change.switched;
    track_.advance_to(time);
    const auto [name, meaning] = mark_for(switched);
    if (name == nullptr) return track_.report_damage();
    if (switched == Switched::kThreadPaused || switched == Switched::kThreadResumed)
        is_paused_ = switched == Switched::kThreadPaused;
    std::string note;
    if (switched == Switched::kKindsChanged) trace::append_argument(note, {"kinds", uint64_t{change.kinds}});
    track_.builder().add_instant(
        track_.context().functions.own_name(
            {.kind = trace::Kind::kLuge, .text = name, .role = trace::Role::kInstant, .meaning = meaning}),
        note, time);
    if (track_.context().has_reported_switch.exchange(true)) return;
    track_.context().gaps.add(
        {.what = "the program paused the recording or chose its kinds, so some events were left out",
         .process = track_.description().process,
         .time = time});
}

void LabelReader::report_crossings() {
    for (trace::NameId name : track_.builder().take_crossings()) track_.context().labels.note_crossing(name);
}

}  // namespace luge::recorder
