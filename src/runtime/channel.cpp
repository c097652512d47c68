#include "runtime/channel.h"

#include <fcntl.h>

#include <cerrno>

#include "runtime/system.h"

namespace luge::runtime {

const channel::Control* control;
channel::Lobby* lobby;

bool open_channel(const char* path) {
    long file = sys(SYS_open, path, O_RDWR | O_CLOEXEC);
    if (file < 0) return false;
    uint8_t* start = nullptr;
    if (sys(SYS_lseek, file, 0, SEEK_END) >= static_cast<long>(channel::kFirstAreaOffset)) {
        start = address_or_null(
            sys(SYS_mmap, 0, channel::kFirstAreaOffset, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
    }
    sys(SYS_close, file);
    if (start == nullptr) return false;
    sys(SYS_mprotect, start, sizeof(channel::Control), PROT_READ);
    // Mappings made from this one inherit the advice. A core dump would fill in the whole sparse file.
    sys(SYS_madvise, start, channel::kFirstAreaOffset, MADV_DONTDUMP);
    control = reinterpret_cast<const channel::Control*>(start);
    lobby = reinterpret_cast<channel::Lobby*>(start + channel::kLobbyOffset);
    return control->magic == channel::kMagic && recorder_is_alive();
}

uint8_t* map_channel(uint32_t page, size_t size, int protection) {
    // An old size of 0 asks for a second mapping of the same file, here a longer one, of which the end is
    // kept. After the program's mlockall, it would be locked too, and so be filled in.
    sys(SYS_munlock, control, sizeof *control);
    size_t offset = size_t{page} * kPageSize;
    uint8_t* start = address_or_null(sys(SYS_mremap, control, 0, offset + size, MREMAP_MAYMOVE));
    if (start == nullptr) return nullptr;
    sys(SYS_munmap, start, offset);
    if (protection != PROT_READ && sys(SYS_mprotect, start + offset, size, protection) != 0) {
        sys(SYS_munmap, start + offset, size);
        return nullptr;
    }
    return start + offset;
}

bool reserve_channel(uint8_t* start, size_t size) {
    long result = sys(SYS_madvise, start, size, MADV_POPULATE_WRITE);
    if (result != -EINVAL) return result == 0;
    // Before Linux 5.14: have the kernel write to each page, which fails where a store would fault.
    for (size_t offset = 0; offset < size; offset += kPageSize) {
        if (sys(SYS_getcpu, start + offset, 0, 0) != 0) return false;
        *reinterpret_cast<uint32_t*>(start + offset) = 0;
    }
    return true;
}

bool recorder_is_alive() {
    return (control->recorder.owner.load(std::memory_order_relaxed) & FUTEX_TID_MASK) != 0;
}

void wake_recorder() {
    lobby->doorbell.fetch_add(1);
    if (lobby->recorder_sleeps.load() != channel::Sleep::kAwake)
        sys(SYS_futex, &lobby->doorbell, FUTEX_WAKE, 1);
}

uint64_t read_clock() {
    if (control->clock == channel::Clock::kTsc) return read_counter();
    timespec now;
    sys(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
}

}  // namespace luge::runtime
