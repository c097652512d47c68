#include "runtime/connection.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <cerrno>

#include "runtime/sandbox/filtered_calls.h"
#include "runtime/system.h"

namespace luge::runtime {

Connection launcher;

namespace {

// An old size of 0 asks for a second mapping of the same file, here a longer one, of which the end is kept.
uint8_t* map_in_one_step(const uint8_t* from, size_t distance, size_t size) {
    uint8_t* start = address_or_null(sys(SYS_mremap, from, 0, distance + size, MREMAP_MAYMOVE));
    if (start == nullptr) return nullptr;
    sys(SYS_munmap, start, distance);
    return start + distance;
}

// Under `ulimit -v` there may be room for the end, but not for all that lies before it. Even if there is, the
// program's other threads would have none meanwhile.
size_t longest_step(size_t distance) {
    constexpr size_t kHarmlessStep = 4 << 20;
    constexpr size_t kStepsInLimit = 64;
    rlimit limit{};
    if (distance <= kHarmlessStep || sys(SYS_prlimit64, 0, RLIMIT_AS, 0, &limit) != 0) return distance;
    const size_t share = whole_pages(limit.rlim_cur / kStepsInLimit);
    return share > kHarmlessStep ? share : kHarmlessStep;
}

uint8_t* map_further(const uint8_t* from, size_t distance, size_t size) {
    // If the program has locked this mapping, a copy would be locked too, and so be filled in.
    sys(SYS_munlock, from, kPageSize);
    uint8_t* reached = nullptr;
    for (size_t done = 0, most = longest_step(distance); done < distance;) {
        const size_t step = distance - done < most ? distance - done : most;
        uint8_t* next =
            map_in_one_step(done == 0 ? from : reached, step, done + step < distance ? kPageSize : size);
        if (next == nullptr && step > size) {
            most = whole_pages(step / 2);
            continue;
        }
        if (done != 0) sys(SYS_munmap, reached, kPageSize);
        if (next == nullptr) return nullptr;
        reached = next;
        done += step;
    }
    return reached;
}

}  // namespace

bool Connection::open(const char* path) {
    long file = sys(SYS_open, path, O_RDWR | O_CLOEXEC);
    if (file < 0) return false;
    uint8_t* start = nullptr;
    if (sys(SYS_lseek, file, 0, SEEK_END) >= static_cast<long>(channel::kFirstBufferOffset)) {
        start = address_or_null(
            sys(SYS_mmap, 0, channel::kFirstBufferOffset, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
    }
    sys(SYS_close, file);
    if (start == nullptr) return false;
    sys(SYS_mprotect, start, sizeof(channel::Control), PROT_READ);
    // Mappings made from this one inherit the advice. A core dump would fill in the whole sparse file.
    sys(SYS_madvise, start, channel::kFirstBufferOffset, MADV_DONTDUMP);
    control = reinterpret_cast<const channel::Control*>(start);
    shared_state = reinterpret_cast<channel::SharedState*>(start + channel::kSharedStateOffset);
    if (control->magic == channel::kMagic && recorder_is_alive()) return true;
    unmap();
    control = nullptr;
    return false;
}

void Connection::unmap() const { sys(SYS_munmap, control, channel::kFirstBufferOffset); }

// The intermediate mappings of map_further() are read-only, like the Control that they are copied from.
uint8_t* Connection::map(uint32_t page, size_t size, int protection) const {
    if (uint8_t* start = mapped_in_advance(*this, page, size, protection)) return start;
    uint8_t* start = map_further(reinterpret_cast<const uint8_t*>(control), size_t{page} * kPageSize, size);
    if (start == nullptr || protection == PROT_READ || sys(SYS_mprotect, start, size, protection) == 0)
        return start;
    sys(SYS_munmap, start, size);
    return nullptr;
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

int Connection::recorder_pid() const {
    return static_cast<int>(control->recorder.owner.load(std::memory_order_relaxed) & FUTEX_TID_MASK);
}

void Connection::wake_recorder() const {
    shared_state->doorbell.fetch_add(1);
    if (shared_state->recorder_sleeps.load() != channel::Sleep::kAwake)
        sys(SYS_futex, &shared_state->doorbell, FUTEX_WAKE, 1);
}

uint64_t Connection::read_clock() const {
    if (control->clock == channel::Clock::kTsc) return read_cycle_counter();
    timespec now;
    sys(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
}

}  // namespace luge::runtime
