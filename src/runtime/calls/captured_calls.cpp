// A call whose values all lie in registers is written as a probe writes a record. Only one that needs the
// kernel, for text or a descriptor's name, blocks signals.
#include "runtime/calls/captured_calls.h"

#include "runtime/bytes.h"
#include "runtime/calls/call_roles.h"
#include "runtime/calls/descriptors.h"
#include "runtime/calls/fetches.h"
#include "runtime/connection.h"
#include "runtime/fast_write.h"
#include "runtime/listeners.h"
#include "runtime/loader.h"
#include "runtime/ring.h"
#include "runtime/ring_access.h"
#include "runtime/safe_read.h"

namespace luge::runtime {
namespace {

using channel::CallShape;
using channel::Fetched;
using channel::MessageType;

constexpr size_t kMostAddressBytes = 128;
constexpr size_t kRoomForFetches = channel::kMaxMessageSize - sizeof(channel::CallStart) -
                                   channel::kMostWords * sizeof(uint64_t) - sizeof(Fetched) -
                                   kMostAddressBytes;
static_assert(channel::kMaxFetchesPerMessage * sizeof(Fetched) < kRoomForFetches);

intptr_t errno_offset;  // from the thread pointer

void* errno_address() { return reinterpret_cast<void*>(thread_pointer() + errno_offset); }
int read_errno() { return errno_offset != 0 ? load<int>(errno_address()) : 0; }

char* copy_address(char* to, uintptr_t address, size_t size) {
    Fetched copied{{address}, Fetched::kSocketAddressTag, 0, Fetched::kWhole};
    if (address != 0)
        copied.size =
            read_safely(to + sizeof copied, address, size < kMostAddressBytes ? size : kMostAddressBytes);
    store(to, copied);
    return to + sizeof copied + copied.size;
}

struct Start {
    channel::CallStart head;
    uint64_t words[channel::kMostWords];
};

[[gnu::noinline]] void send_start(const CallShape& shape, const Start& start, int descriptor,
                                  SavedRegisters& registers) {
    const RingAccess access(0);
    if (access.slot() == nullptr) return;
    ThreadSlot& slot = *access.slot();
    if (!is_described(slot, descriptor)) describe(slot, descriptor);

    const size_t size = sizeof start.head + shape.words() * sizeof(uint64_t);
    const bool has_bytes = shape.at_entry.count != 0 || shape.address_word != channel::kNoWord;
    char* message = begin_message(slot, has_bytes ? channel::kMaxMessageSize : size);
    if (message == nullptr) return;
    char* end = copy_bytes(message, &start, size);
    end = fetch_all(end, kRoomForFetches, shape.at_entry, registers, shape.role != channel::CallRole::kOpens);
    if (shape.address_word != channel::kNoWord)
        end = copy_address(end, start.words[shape.address_word],
                           static_cast<uint32_t>(start.words[shape.address_word + 1]));
    mark_last_counted_stale(slot);
    end_message(slot, MessageType::kCallStart, end - message);
}

void at_entry(const CallShape& shape, SavedRegisters& registers) {
    if (!note_entry(shape, registers) && !shape.is_always_recorded) return;
    if ((listeners_of(shape.is_function ? LUGE_KIND_FUNCTION : LUGE_KIND_LIBRARY) & 1) == 0) return;
    Start start;
    start.head = {registers.stack(), registers.return_address(), derived_value(shape, registers),
                  channel::captured_function(registers.payload)};
    for (unsigned index = 0; index < shape.integers; index++) start.words[index] = registers.argument(index);
    for (unsigned index = 0; index < shape.reals; index++)
        start.words[shape.integers + index] = real_argument(index);

    const int descriptor = descriptor_of(shape, registers);
    const bool is_simple = shape.at_entry.count == 0 && shape.address_word == channel::kNoWord &&
                           is_described(*luge_thread_slots[0], descriptor);
    if (!is_simple || !try_write_message(MessageType::kCallStart, &start,
                                         sizeof start.head + shape.words() * sizeof(uint64_t)))
        send_start(shape, start, descriptor, registers);
}

[[gnu::noinline]] void send_result(const CallShape& shape, const channel::CallResult& result,
                                   SavedRegisters& registers) {
    const RingAccess access(0);
    char* message =
        access.slot() != nullptr
            ? begin_message(*access.slot(), sizeof result + (shape.at_exit.count != 0 ? kRoomForFetches : 0))
            : nullptr;
    if (message == nullptr) return;
    char* end = copy_bytes(message, &result, sizeof result);
    end = fetch_all(end, kRoomForFetches, shape.at_exit, registers, true);
    mark_last_counted_stale(*access.slot());
    end_message(*access.slot(), MessageType::kCallResult, end - message);
}

// An exit is recorded even during a pause, since the recorder ignores an exit whose entry it has not seen.
void at_exit(const CallShape& shape, SavedRegisters& registers) {
    if (!note_exit(shape, registers) && !shape.is_always_recorded) return;
    const channel::CallResult result{registers.stack(), registers.rax, real_argument(0), read_errno(),
                                     static_cast<uint32_t>(registers.return_address())};
    if (shape.at_exit.count != 0 || !try_write_message(MessageType::kCallResult, &result, sizeof result))
        send_result(shape, result, registers);
}

}  // namespace

void find_errno() {
    auto* location = reinterpret_cast<int* (*)()>(definition_in_c_library("__errno_location"));
    if (location != nullptr)
        errno_offset = static_cast<intptr_t>(reinterpret_cast<uintptr_t>(location()) - thread_pointer());
}

intptr_t offset_of_errno() { return errno_offset; }

ErrnoKept::ErrnoKept() : error_(read_errno()) {}

ErrnoKept::~ErrnoKept() {
    if (errno_offset != 0) store(errno_address(), error_);
}

void on_capturing_probe(SavedRegisters& registers) {
    const auto payload = static_cast<uint32_t>(registers.payload);
    const CallShape& shape = launcher.control->shapes[channel::captured_shape(payload)];
    if (channel::is_captured_exit(payload))
        at_exit(shape, registers);
    else
        at_entry(shape, registers);
}

}  // namespace luge::runtime
