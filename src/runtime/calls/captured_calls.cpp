// A call whose values all lie in registers is written as a probe writes a record. Only one that needs the
// kernel, for text or a descriptor's name, blocks signals.
#include "runtime/calls/captured_calls.h"

#include "runtime/bytes.h"
#include "runtime/calls/call_roles.h"
#include "runtime/calls/descriptors.h"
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
using channel::CopiedBytes;
using channel::MessageType;

constexpr size_t kMostAddressBytes = 128;
constexpr size_t kMostStartBytes = sizeof(channel::CallStart) +
                                   channel::kMostWords * (8 + sizeof(CopiedBytes)) +
                                   channel::kMaxTextBytesPerCall;
static_assert(kMostStartBytes <= channel::kMaxMessageSize);

intptr_t errno_offset;  // from the thread pointer

void* errno_address() { return reinterpret_cast<void*>(thread_pointer() + errno_offset); }
int read_errno() { return errno_offset != 0 ? load<int>(errno_address()) : 0; }

// Page by page, since the text may end just before a page that is not mapped.
char* copy_text(char* to, uintptr_t text, size_t room, bool may_vanish) {
    CopiedBytes copied{0, CopiedBytes::kCut};
    char* bytes = to + sizeof copied;
    while (copied.size < room && copied.state == CopiedBytes::kCut) {
        const uintptr_t from = text + copied.size;
        const size_t in_page = kPageSize - from % kPageSize;
        const size_t wanted = in_page < room - copied.size ? in_page : room - copied.size;
        if (read_safely(bytes + copied.size, from, wanted, may_vanish) != wanted) {
            if (copied.size == 0) copied.state = CopiedBytes::kUnreadable;
            break;
        }
        const size_t end = copied.size + wanted;
        while (copied.size < end && bytes[copied.size] != 0) copied.size++;
        if (copied.size < end) copied.state = CopiedBytes::kWhole;
    }
    store(to, copied);
    return bytes + copied.size;
}

char* copy_address(char* to, uintptr_t address, size_t size) {
    CopiedBytes copied{0, CopiedBytes::kWhole};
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

[[gnu::noinline]] void send_start(const CallShape& shape, Start& start, int descriptor) {
    const RingAccess access(0);
    if (access.slot() == nullptr) return;
    ThreadSlot& slot = *access.slot();
    if (!is_described(slot, descriptor)) describe(slot, descriptor);
    uint64_t* on_stack = start.words + shape.integers + shape.reals;
    for (unsigned word = 0; word < shape.stack_words; word++)
        on_stack[word] = value_at<uint64_t>(start.head.stack + 8 + word * sizeof(uint64_t));

    const size_t size = sizeof start.head + shape.words() * sizeof(uint64_t);
    const bool has_bytes = shape.text_words != 0 || shape.address_word != channel::kNoWord;
    char* message = begin_message(slot, has_bytes ? kMostStartBytes : size);
    if (message == nullptr) return;
    char* end = copy_bytes(message, &start, size);
    size_t texts = 0;
    for (uint32_t bits = shape.text_words; bits != 0; bits &= bits - 1) texts++;
    for (uint32_t bits = shape.text_words; bits != 0; bits &= bits - 1) {
        const size_t share = channel::kMaxTextBytesPerCall / texts;
        end = copy_text(end, start.words[__builtin_ctz(bits)],
                        share < channel::kMaxBytesPerText ? share : channel::kMaxBytesPerText,
                        shape.role != channel::CallRole::kOpens);
    }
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
    const bool is_simple = shape.stack_words == 0 && shape.text_words == 0 &&
                           shape.address_word == channel::kNoWord &&
                           is_described(*luge_thread_slots[0], descriptor);
    if (!is_simple || !try_write_message(MessageType::kCallStart, &start,
                                         sizeof start.head + shape.words() * sizeof(uint64_t)))
        send_start(shape, start, descriptor);
}

[[gnu::noinline]] void send_result(const CallShape& shape, const channel::CallResult& result) {
    const RingAccess access(0);
    char* message =
        access.slot() != nullptr
            ? begin_message(*access.slot(), sizeof result + sizeof(CopiedBytes) + channel::kMaxBytesPerText)
            : nullptr;
    if (message == nullptr) return;
    char* end = copy_bytes(message, &result, sizeof result);
    if (shape.result_is_text) end = copy_text(end, result.integer, channel::kMaxBytesPerText, true);
    mark_last_counted_stale(*access.slot());
    end_message(*access.slot(), MessageType::kCallResult, end - message);
}

// An exit is recorded even during a pause, since the recorder ignores an exit whose entry it has not seen.
void at_exit(const CallShape& shape, const SavedRegisters& registers) {
    if (!note_exit(shape, registers) && !shape.is_always_recorded) return;
    const channel::CallResult result{registers.stack(), registers.rax, real_argument(0), read_errno()};
    if (shape.result_is_text || !try_write_message(MessageType::kCallResult, &result, sizeof result))
        send_result(shape, result);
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
