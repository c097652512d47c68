// The names and events of adapters/adapter.h.
#include "adapters/adapter.h"
#include "adapters/events.h"
#include "runtime/bytes.h"
#include "runtime/fast_write.h"
#include "runtime/label_events.h"
#include "runtime/ring.h"
#include "runtime/ring_access.h"

using namespace luge::runtime;
namespace channel = luge::channel;

static_assert(LUGE_EVENT_HEAD == sizeof(channel::AdapterEvent));
static_assert(channel::label_payload(1, channel::LabelUse::kInstant) == (1 << 2 | LUGE_INSTANT));

luge_name_t luge_adapter_name(const luge_name_spec_t* spec) {
    constexpr size_t kLongestFile = 1024;
    Text file = text_of(spec->file != nullptr ? spec->file : "");
    if (file.size > kLongestFile) file = {file.bytes + file.size - kLongestFile, kLongestFile};
    const channel::AdapterName head{
        reinterpret_cast<uintptr_t>(spec->code), spec->line,
        static_cast<uint16_t>(file.size),        static_cast<uint8_t>(__builtin_ctz(spec->kind)),
        static_cast<uint8_t>(spec->role),        static_cast<uint8_t>(spec->meaning),
        static_cast<uint8_t>(spec->collective)};
    char bytes[LUGE_MAX_NAME_BYTES + 1];  // one byte too many, so that a long name is marked as cut
    char* end = copy_bytes(copy_bytes(bytes, &head, sizeof head), file.bytes, file.size);
    const size_t room = bytes + sizeof bytes - end;
    const size_t size = text_length(spec->text);
    end = copy_bytes(end, spec->text, size < room ? size : room);
    Label* label = find_label(
        {channel::LabelSort::kAdapters, {bytes, static_cast<size_t>(end - bytes)}, key_of(spec->group)});
    if (label == nullptr || (label->ids[0].load() == 0 && !define_label(0, *label))) return 0;
    return label->ids[0].load();
}

void luge_adapter_use(luge_name_t name, luge_use_t use) {
    const uint32_t payload = channel::label_payload(name, static_cast<channel::LabelUse>(use));
    if (name == 0 || try_write_label_use(*luge_thread_slots[0], payload)) return;
    if (const RingAccess access(0); access.slot() != nullptr)
        write_record(*access.slot(), channel::kLabelUse, 0, payload);
}

void luge_adapter_write(const luge_events_t* events) {
    const uint32_t size = sizeof events->stack + events->size;
    if (try_write_message(channel::MessageType::kEvents, &events->stack, size)) return;
    if (const RingAccess access(0); access.slot() != nullptr)
        send_bytes(*access.slot(), channel::MessageType::kEvents, &events->stack, size);
}

void luge_adapter_range(uint64_t range, luge_name_t name) {
    if (const RingAccess access(0); access.slot() != nullptr)
        send(*access.slot(), channel::MessageType::kRange, channel::RangeEnd{range, name});
}

void luge_adapter_gap(const char* what, uint64_t lost_events) {
    if (const RingAccess access(0); access.slot() != nullptr)
        send(*access.slot(), channel::MessageType::kGap, channel::GapReport{lost_events}, what,
             text_length(what));
}

void luge_adapter_rank(int rank, int ranks) {
    if (const RingAccess access(0); access.slot() != nullptr)
        send(*access.slot(), channel::MessageType::kRank, channel::Rank{rank, ranks});
}
