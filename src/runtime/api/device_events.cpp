// The launches and operations of adapters/device.h.
#include "adapters/device.h"
#include "channel/device.h"
#include "runtime/bytes.h"
#include "runtime/fast_write.h"
#include "runtime/ring.h"
#include "runtime/ring_access.h"

using namespace luge::runtime;
namespace channel = luge::channel;

namespace {

void send_launch(channel::Launch launch) {
    static_assert(sizeof launch == sizeof(channel::Record));
    if (try_write_message(channel::MessageType::kLaunch, &launch, sizeof launch)) return;
    if (const RingAccess access(0); access.slot() != nullptr)
        send(*access.slot(), channel::MessageType::kLaunch, launch);
}

uint64_t monotonic_now() {
    timespec now{};
    sys(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

}  // namespace

void luge_device_launch(uint64_t correlation) { send_launch({correlation, channel::LaunchStep::kBegun}); }
void luge_device_cancel(uint64_t correlation) { send_launch({correlation, channel::LaunchStep::kCancelled}); }
void luge_device_settle() { send_launch({0, channel::LaunchStep::kAllSettled}); }

void luge_device_report(const luge_operation_t* operation) {
    if (operation->name == 0) return;
    const RingAccess access(0);
    if (access.slot() == nullptr) return;
    const size_t length = text_length(operation->queue);
    const uint32_t queue_size = length < LUGE_QUEUE_NAME_BYTES ? length : LUGE_QUEUE_NAME_BYTES;
    const size_t note_size = operation->values.size - LUGE_EVENT_HEAD;
    const size_t size = sizeof(channel::Operation) + queue_size + note_size;
    char* message = begin_message(*access.slot(), size);
    if (message == nullptr) return;
    copy_bytes(copy_bytes(message + sizeof(channel::Operation), operation->queue, queue_size),
               operation->values.bytes + LUGE_EVENT_HEAD, note_size);
    // The head is written last, so that CLOCK_MONOTONIC is read just before the message's own timestamp.
    const channel::Operation head{operation->correlation, operation->start, operation->end,
                                  monotonic_now(),        operation->name,  queue_size};
    copy_bytes(message, &head, sizeof head);
    end_message(*access.slot(), channel::MessageType::kOperation, size);
}
