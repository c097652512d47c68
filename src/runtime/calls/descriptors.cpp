#include "runtime/calls/descriptors.h"

#include <sys/socket.h>

#include "runtime/bytes.h"
#include "runtime/ring.h"

namespace luge::runtime {
namespace {

constexpr size_t kGenerations = 4096;

std::atomic<uint32_t> generations[kGenerations];
std::atomic<uint32_t> generation_of_all;

uint64_t stamp_of(int descriptor) {
    const uint32_t generation = generations[descriptor % kGenerations].load(std::memory_order_relaxed) +
                                generation_of_all.load(std::memory_order_relaxed);
    return uint64_t{generation} << 32 | (static_cast<uint32_t>(descriptor) + 1);
}

// Returns the size, or 0.
size_t read_link(int descriptor, char* link) {
    static constexpr char kFolder[] = "/proc/thread-self/fd/";
    char path[sizeof kFolder + 10];
    *write_decimal(copy_bytes(path, kFolder, sizeof kFolder - 1), descriptor) = 0;
    const long size = sys(SYS_readlink, path, link, channel::kMaxBytesPerText);
    return size > 0 ? size : 0;
}

void read_address(channel::DescriptorDescription& description, void* address) {
    socklen_t size = sizeof(sockaddr_storage);
    description.is_peer = sys(SYS_getpeername, description.descriptor, address, &size) == 0;
    if (description.is_peer || sys(SYS_getsockname, description.descriptor, address, &size) == 0)
        description.address_size = size < sizeof(sockaddr_storage) ? size : sizeof(sockaddr_storage);
}

}  // namespace

bool is_described(const ThreadSlot& slot, int descriptor) {
    return descriptor < 0 ||
           slot.described[descriptor % channel::kDescribedDescriptors] == stamp_of(descriptor);
}

void describe(ThreadSlot& slot, int descriptor) {
    // The stamp is taken before the kernel is asked, so that a change meanwhile leads to another description.
    slot.described[descriptor % channel::kDescribedDescriptors] = stamp_of(descriptor);
    channel::DescriptorDescription description{.descriptor = descriptor};
    char* message =
        begin_message(slot, sizeof description + sizeof(sockaddr_storage) + channel::kMaxBytesPerText);
    if (message == nullptr) return;
    char* end = message + sizeof description;
    size_t size = read_link(descriptor, end);
    if (size == 0 || (size > 7 && equal_bytes(end, "socket:", 7))) {
        read_address(description, end);
        end += description.address_size;
        size = read_link(descriptor, end);
    }
    end += size;
    store(message, description);
    end_message(slot, channel::MessageType::kDescriptor, end - message);
}

void forget_descriptor(int descriptor) {
    if (descriptor >= 0) generations[descriptor % kGenerations].fetch_add(1, std::memory_order_relaxed);
}

void forget_all_descriptors() { generation_of_all.fetch_add(1, std::memory_order_relaxed); }

}  // namespace luge::runtime
