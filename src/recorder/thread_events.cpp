// The part of ThreadDrain that reads the events of adapters; channel/adapter.h has their form.
#include "recorder/thread_drain.h"

namespace luge::recorder {
namespace {

// The program may be overwriting the message, so a second pass need not see what the first did.
template <typename Visit>
void for_each_event(std::string_view events, Visit visit) {
    while (const std::optional<channel::AdapterEvent> event = take_head<channel::AdapterEvent>(events)) {
        const std::string_view note = events.substr(0, event->note_size);
        events.remove_prefix(note.size());
        if (const uint32_t label = channel::label_id(event->label_payload); label != 0)
            visit(label, channel::label_use(event->label_payload), note);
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
