#include "runtime/label_events.h"

#include "runtime/bytes.h"
#include "runtime/ring.h"
#include "runtime/ring_access.h"

namespace luge::runtime {
namespace {

using channel::MessageType;
using channel::ValueType;

static_assert(static_cast<int>(ValueType::kSigned) == LUGE_INT &&
              static_cast<int>(ValueType::kAddress) == LUGE_POINTER);

// Two threads may both define a label. The recorder then has two ids for one name.
uint32_t id_in(ThreadSlot& slot, Label& label) {
    const Connection& connection = *slot.connection;
    if (const uint32_t id = label.ids[connection.index].load(std::memory_order_acquire); id != 0) return id;
    std::atomic<uint32_t>& last_id = connection.shared_state->labels;
    const uint32_t id = last_id.load() < channel::kMaxLabelId ? last_id.fetch_add(1) + 1 : 0;
    if (id == 0 || id > channel::kMaxLabelId) {
        connection.shared_state->lost_events.fetch_add(1);
        return 0;
    }
    const channel::LabelDefinition definition{id, connection.index == 0 ? 0 : label.number, label.sort,
                                              label.group_size};
    send(slot, MessageType::kLabel, definition, label.group().bytes, label.group_size + label.text_size);
    label.ids[connection.index].store(id, std::memory_order_release);
    return id;
}

void send_value(ThreadSlot& slot, Text key, const luge_value_t& value, bool is_unreadable) {
    const bool has_bytes = value.type == LUGE_TEXT || value.type == LUGE_BYTES;
    struct {
        channel::ValuePiece piece;
        char key[LUGE_MAX_KEY_BYTES];
    } head;
    head.piece.type = static_cast<ValueType>(value.type);
    head.piece.key_size = static_cast<uint8_t>(key.size);
    if (has_bytes)
        head.piece.size = value.size;
    else
        head.piece.bits = value.as.natural;
    copy_bytes(head.key, key.bytes, head.piece.key_size);
    const char* bytes = has_bytes ? static_cast<const char*>(value.as.pointer) : nullptr;
    size_t left = !has_bytes || is_unreadable         ? 0
                  : value.size < LUGE_MAX_VALUE_BYTES ? value.size
                                                      : LUGE_MAX_VALUE_BYTES;
    do {
        const size_t head_size = sizeof head.piece + head.piece.key_size;
        const size_t size =
            left < channel::kMaxMessageSize - head_size ? left : channel::kMaxMessageSize - head_size;
        send_bytes(slot, MessageType::kValue, &head, head_size, bytes, size);
        head.piece = {{0}, ValueType::kMore, 0};
        bytes += size;
        left -= size;
    } while (left > 0);
}

[[gnu::noinline]] void send_values(ThreadSlot& slot, const Label& label, const Values& given) {
    Field field = label.first_field();
    for (size_t index = 0; index < given.count; index++) {
        const Text key = given.keys != nullptr ? key_of(given.keys[index]) : field.name();
        send_value(slot, key, given.values[index], given.are_unreadable);
        if (given.keys == nullptr) field = field.next();
    }
}

}  // namespace

bool write_use_slowly(unsigned connection_index, Label& label, channel::LabelUse use, const Values* values) {
    const RingAccess access(connection_index);
    const uint32_t id = access.slot() != nullptr ? id_in(*access.slot(), label) : 0;
    if (id == 0) return false;
    if (values != nullptr) send_values(*access.slot(), label, *values);
    write_record(*access.slot(), channel::kLabelUse, 0, channel::label_payload(id, use));
    return true;
}

bool define_label(unsigned connection_index, Label& label) {
    const RingAccess access(connection_index);
    return access.slot() != nullptr && id_in(*access.slot(), label) != 0;
}

bool write_range_end(unsigned connection_index, uint64_t range, Label* label) {
    const RingAccess access(connection_index);
    if (access.slot() == nullptr) return false;
    const uint32_t id = label != nullptr ? id_in(*access.slot(), *label) : 0;
    if (label != nullptr && id == 0) return false;
    send(*access.slot(), MessageType::kRange, channel::RangeEnd{range, id});
    return true;
}

}  // namespace luge::runtime
