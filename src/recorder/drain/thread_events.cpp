// The part of ThreadDrain that reads the events of adapters; channel/adapter.h has their form.
#include <cstddef>
#include <cstring>

#include "recorder/drain/thread_drain.h"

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

// Like read_labels.
size_t ThreadDrain::read_event_messages(std::span<const channel::Record> run) {
    constexpr size_t kLineRecords = 4;
    size_t done = 0;
    while (done < run.size()) {
        const channel::Record record = run[done];
        const uint32_t size = channel::message_size(record.payload());
        const size_t records = channel::message_records(size);
        if (record.kind() != channel::kMessage || record.stack() != 0 || records > run.size() - done ||
            channel::message_type(record.payload()) != channel::MessageType::kEvents)
            break;
        for (size_t ahead = 0; ahead < records; ahead += kLineRecords)
            __builtin_prefetch(run.data() + done + ahead + kPrefetchedRecords);
        const std::string_view bytes(reinterpret_cast<const char*>(run.data() + done + 1), size);
        if (!knows_labels(bytes)) break;
        read_events(bytes, time_ = time_of(record.ticks()));
        done += records;
    }
    return done;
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
