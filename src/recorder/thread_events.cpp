// The part of ThreadDrain that reads the events of adapters; channel/adapter.h has their form.
#include <cstddef>
#include <cstring>

#include "recorder/thread_drain.h"

namespace luge::recorder {
namespace {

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

bool ThreadDrain::knows_labels(std::string_view message) const {
    bool knows = take_head<uint64_t>(message).has_value();
    for_each_event(message, [&](uint32_t label, channel::LabelUse, std::string_view) {
        knows = knows && context_.labels.find(label);
    });
    return knows;
}

void ThreadDrain::read_events(std::string_view message, trace::Nanos time) {
    const uint64_t stack = channel::stack_address(take_head<uint64_t>(message).value_or(0));
    for_each_event(message, [&](uint32_t label, channel::LabelUse use, std::string_view note) {
        const std::optional<trace::NameId> name = context_.labels.find(label);
        if (!name) return report_damage();
        if (use == channel::LabelUse::kStop) return builder_->stop_reported(*name, stack, note, time);
        timed_calls_++;
        if (use == channel::LabelUse::kStart) return builder_->start_reported(*name, stack, note, time);
        builder_->add_instant(*name, note, time);
    });
}

}  // namespace luge::recorder
