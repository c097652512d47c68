#include "recorder/base/channel_file.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstring>

#include "support/error.h"

namespace luge::recorder {
namespace {

using channel::kPageSize;

constexpr uint64_t kLeastSharedMemory = 32 << 20;
constexpr uint64_t kLargestBacklog = 96 << 20;  // of all threads together, with their counters
// The program may need the file system too. The channel takes at most this share of its free space, and
// backlogs at most a quarter.
constexpr double kShareOfRoom = 0.75;
constexpr uint64_t kShareOfAddressSpace = 32;  // as a divisor, under `ulimit -v`
constexpr uint64_t kIdleThreadBytes = kPageSize + channel::kShortSegmentSize;
// Under `ulimit -f`, buffers shrink so that this many fit, and leave a quarter of the file to the images.
constexpr uint64_t kBuffersWithinLimit = 256;
// Under a smaller `ulimit -f`, a ring has one segment. Its thread then waits for the recorder each time that
// it is full, which is better than losing its calls.
constexpr uint64_t kLeastLimitForTwoSegments = 4 << 20;

uint32_t segments_within(uint64_t file_size_limit) {
    if (file_size_limit < kLeastLimitForTwoSegments) return 1;
    return std::clamp<uint64_t>(file_size_limit / kBuffersWithinLimit / channel::kSegmentSize, 2,
                                channel::kSegmentCount);
}

pthread_mutex_t* as_mutex(channel::RobustFutex& sign) {
    static_assert(sizeof sign == sizeof(pthread_mutex_t));
    return reinterpret_cast<pthread_mutex_t*>(&sign);
}

// The kernel grants a lease for writing only to the one process that has a file open or mapped.
bool can_lease(const File& file) {
    fcntl(file.descriptor(), F_SETSIG, SIGURG);  // an open() breaks the lease with this harmless signal
    return fcntl(file.descriptor(), F_SETLEASE, F_WRLCK) == 0 &&
           fcntl(file.descriptor(), F_SETLEASE, F_UNLCK) == 0;
}

uint64_t free_bytes(const std::filesystem::path& folder) {
    std::error_code error;
    std::filesystem::space_info space = std::filesystem::space(folder, error);
    return error ? 0 : space.available;
}

}  // namespace

ChannelFile::ChannelFile(const std::filesystem::path& fallback, channel::Clock clock) {
    bool created = free_bytes("/dev/shm") >= kLeastSharedMemory && create_in("/dev/shm");
    if (!created && !create_in(std::filesystem::absolute(fallback))) {
        const char* remedy = errno == EFBIG ? "raise `ulimit -f`" : "free some space in either";
        throw Error("cannot make the recorder's buffers in /dev/shm or in {}: {}; {}", fallback.string(),
                    errno_text(), remedy);
    }
    head_ = Mapping(file_, 0, channel::kFirstBufferOffset, PROT_READ | PROT_WRITE, MAP_SHARED);
    has_leases_ = can_lease(file_);
    control().magic = channel::kMagic;
    control().clock = clock;
    control().buffer_segments = segments_within(file_size_limit());
    shared_state().canary = channel::kMagic;
    largest_backlog_ = std::min(kLargestBacklog, address_space_limit() / kShareOfAddressSpace);
    room_ = free_bytes(path_.parent_path());
    control().pages_kept_for_counters = budget_pages() / 8;
    share_segments(1);

    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(as_mutex(control().recorder), &robust);
    pthread_mutex_lock(as_mutex(control().recorder));
    refill_free_buffers();
}

ChannelFile::ChannelFile(std::filesystem::path path, File locked)
    : live_(false), path_(std::move(path)), file_(std::move(locked)) {
    if (file_.size() >= channel::kFirstBufferOffset)
        head_ = Mapping(file_, 0, channel::kFirstBufferOffset, PROT_READ | PROT_WRITE, MAP_PRIVATE);
    if (head_.size() == 0 || control().magic != channel::kMagic || control().buffer_segments == 0)
        throw Error("{} was left by another version of Luge", path_.string());
}

ChannelFile::~ChannelFile() {
    if (!live_) return;
    unlink(path_.c_str());
    pthread_mutex_unlock(as_mutex(control().recorder));
    wake_all(control().recorder.owner);
}

std::optional<bool> ChannelFile::is_mapped_elsewhere() const {
    return has_leases_ ? std::optional(!can_lease(file_)) : std::nullopt;
}

// The old owner's id stays in the word until the new one replaces it, so programs never see the recorder
// gone.
void ChannelFile::take_over_after_fork() const {
    control().recorder.owner.fetch_or(FUTEX_OWNER_DIED);
    pthread_mutex_lock(as_mutex(control().recorder));
    pthread_mutex_consistent(as_mutex(control().recorder));
}

bool ChannelFile::create_in(const std::filesystem::path& folder) {
    std::string name = folder / fmt::format("{}{}-XXXXXX", kChannelPrefix, getpid());
    file_ = File(mkostemp(name.data(), O_CLOEXEC));
    if (!file_) return false;
    path_ = name;
    flock(file_.descriptor(), LOCK_EX);  // tells a salvage that the recorder lives
    if (reserve(0, channel::kFirstBufferOffset)) return true;
    int cause = errno;
    unlink(name.c_str());
    errno = cause;
    return false;
}

bool ChannelFile::reserve(uint64_t offset, size_t size) const {
    errno = posix_fallocate(file_.descriptor(), static_cast<off_t>(offset), static_cast<off_t>(size));
    return errno == 0;
}

ThreadBuffer* ChannelFile::new_buffer() {
    if (!free_.empty()) {
        ThreadBuffer* buffer = free_.back();
        free_.pop_back();
        buffer->is_free = false;
        return buffer;
    }
    if (end_ + buffer_size() > file_size_limit() / 4 * 3 ||
        static_cast<double>((buffers_.size() + 1) * kIdleThreadBytes) >
            kShareOfRoom * static_cast<double>(room_) ||
        ftruncate(file_.descriptor(), static_cast<off_t>(end_ + buffer_size())) != 0 ||
        !reserve(end_, kPageSize) || !reserve(end_ + channel::kShortSegmentStart, channel::kShortSegmentSize))
        return nullptr;
    try {
        const channel::BufferLocation location{static_cast<uint32_t>(buffers_.size()),
                                               static_cast<uint32_t>(end_ / kPageSize)};
        buffers_.emplace_back(file_, location, control().buffer_segments, MAP_SHARED);
    } catch (const Error&) {
        return nullptr;
    }
    end_ += buffer_size();
    return &buffers_.back();
}

ThreadBuffer* ChannelFile::open_buffer(channel::BufferLocation location) {
    const uint64_t offset = uint64_t{location.page} * kPageSize;
    if (offset < channel::kFirstBufferOffset || offset + buffer_size() > file_.size()) return nullptr;
    return &buffers_.emplace_back(file_, location, control().buffer_segments, MAP_PRIVATE | MAP_NORESERVE);
}

uint32_t ChannelFile::count_unclaimed_buffers() const {
    const uint32_t made = control().free_buffers_added.load();
    uint32_t count = 0;
    for (; count < wanted_free_buffers_; count++) {
        const channel::BufferLocation location =
            control().free_list[(made - 1 - count) % channel::kFreeListSlots];
        if (location.page == 0) break;
        const channel::ThreadHeader& header = buffers_[location.index].header();
        if (header.thread.owner.load() != 0 ||
            std::ranges::count(listed_free_, &buffers_[location.index]) == 0)
            break;
    }
    return count;
}

void ChannelFile::refill_free_buffers() {
    const uint32_t before = control().free_buffers_added.load();
    uint32_t left = before - shared_state().free_buffers_taken.load();
    if (left > wanted_free_buffers_) {  // a program has overwritten the count
        overwritten_ = true;
        left = count_unclaimed_buffers();
        shared_state().free_buffers_taken.store(before - left);
        wake_all(control().free_buffers_added);
    }
    if (left == 0 && before != 0) wanted_free_buffers_ = std::min(wanted_free_buffers_ * 2, kMostFreeBuffers);
    uint32_t made = before;
    for (; left < wanted_free_buffers_; left++, made++) {
        ThreadBuffer* buffer = new_buffer();
        if (buffer == nullptr) break;
        control().free_list[made % channel::kFreeListSlots] = buffer->location;
        control().is_buffer_taken[made % channel::kFreeListSlots].store(false);
        buffer->free_list_number = made;
        listed_free_.push_back(buffer);
    }
    control().out_of_buffers.store(left == 0 ? 1 : 0);
    if (left == 0) wake_all(control().free_buffers_added);
    if (made == before) return;
    control().free_buffers_added.store(made);
    // One thread for each new buffer. To wake all that wait would cost the square of their number.
    wake(control().free_buffers_added, made - before);
}

std::vector<ThreadBuffer*> ChannelFile::take_started() {
    std::vector<ThreadBuffer*> started;
    std::erase_if(listed_free_, [&](ThreadBuffer* buffer) {
        if (buffer->header().position.load().started == 0) return false;
        const uint32_t slot = buffer->free_list_number % channel::kFreeListSlots;
        if (control().free_list[slot].index == buffer->location.index)
            control().is_buffer_taken[slot].store(true);
        started.push_back(buffer);
        return true;
    });
    return started;
}

void ChannelFile::give_verdict(const std::optional<std::string>& failure) const {
    using Result = channel::Verdict::Result;
    channel::Verdict& verdict = control().verdict;
    if (failure) failure->copy(verdict.cause, sizeof verdict.cause - 1);
    verdict.result.store(failure ? Result::kFailed : Result::kComplete);
    for (const ThreadBuffer& buffer : buffers_) buffer.release(kPageSize, buffer_size());
}

void ChannelFile::recycle(ThreadBuffer& buffer, bool grew) {
    channel::BufferLocation& location =
        control().free_list[buffer.free_list_number % channel::kFreeListSlots];
    if (location.index == buffer.location.index) location.page = 0;
    if (grew && !buffer.release_growth()) return;
    // In this order, a salvage never takes the old thread's records for those of a new one.
    buffer.header().position.store({});
    std::memset(buffer.head(), 0, kPageSize);
    buffer.header().generation = ++buffer.generation;
    buffer.is_free = true;
    free_.push_back(&buffer);
}

uint32_t ChannelFile::budget_pages() const {
    const double beside_threads =
        kShareOfRoom * static_cast<double>(room_) - static_cast<double>(buffers_.size() * kIdleThreadBytes);
    return std::min({largest_backlog_, room_ / 4, static_cast<uint64_t>(std::max(beside_threads, 0.0))}) /
           kPageSize;
}

uint32_t ChannelFile::pages_in_use() const {
    const uint32_t counter_pages = control().counter_pages.load();
    uint32_t pages = 0;
    for (const ThreadBuffer& buffer : buffers_)
        if (!buffer.is_free)
            pages += buffer.segment_pages() + (buffer.header().counts.load() != 0 ? counter_pages : 0);
    return pages;
}

void ChannelFile::share_segments(size_t busy_threads) {
    const uint32_t budget = budget_pages();
    const uint64_t share = budget / channel::kSegmentPages / std::max<size_t>(busy_threads, 1);
    const auto allowance =
        static_cast<uint32_t>(std::min<uint64_t>(std::max<uint64_t>(share, 2), control().buffer_segments));
    if (control().segment_allowance.load() != allowance) control().segment_allowance.store(allowance);

    // Take back unused segments, so that threads which were busy early leave some for later ones.
    if (spare_pages_ < budget / 2) {
        const auto now = std::chrono::steady_clock::now();
        for (ThreadBuffer& buffer : buffers_)
            if (!buffer.is_free) buffer.take_unused_segments(buffer.is_idle(now) ? 1 : allowance);
    }
    // Pages that threads take during this count are at worst subtracted twice, until the next round.
    const int32_t before = shared_state().spare_pages.load();
    spare_pages_ = int64_t{budget} - pages_in_use();
    if (spare_pages_ != before)
        shared_state().spare_pages.fetch_add(static_cast<int32_t>(spare_pages_ - before));
}

bool ChannelFile::make_room_for_counters(size_t count) const {
    const uint32_t before = control().counter_pages.load();
    const uint32_t pages = channel::pages_for_counters(count);
    if (pages <= before) return true;
    auto counts = [](const ThreadBuffer& buffer) { return buffer.header().counts.load() != 0; };
    const int64_t needed = std::ranges::count_if(buffers_, counts) * (pages - before);
    if (needed > shared_state().spare_pages.load()) return false;
    shared_state().spare_pages.fetch_sub(static_cast<int32_t>(needed));
    control().counter_pages.store(pages);
    if (std::ranges::all_of(buffers_, [&](const ThreadBuffer& buffer) {
            return !counts(buffer) || buffer.reserve(kPageSize, (1 + pages) * kPageSize);
        }))
        return true;
    control().counter_pages.store(before);
    return false;
}

std::span<channel::Counter> ChannelFile::counters(const ThreadBuffer& buffer, size_t count) const {
    // Counters are read through the mapping, since read() may tear one. Their pages must exist for that.
    if (!buffer.reserve(kPageSize, (1 + channel::pages_for_counters(count)) * kPageSize)) return {};
    return {reinterpret_cast<channel::Counter*>(buffer.head() + channel::kCountersStart), count};
}

std::optional<uint32_t> ChannelFile::add_image(size_t size, const std::function<bool(const File&)>& write) {
    size = (size + kPageSize - 1) / kPageSize * kPageSize;
    if (!reserve(end_, size) || lseek(file_.descriptor(), static_cast<off_t>(end_), SEEK_SET) < 0 ||
        !write(file_))
        return std::nullopt;
    return std::exchange(end_, end_ + size) / kPageSize;
}

void ChannelFile::ring() const {
    shared_state().doorbell.fetch_add(1);
    wake_all(shared_state().doorbell);
}

void ChannelFile::sleep(uint32_t doorbell, std::chrono::nanoseconds longest, bool idle) const {
    timespec limit{longest.count() / 1'000'000'000, longest.count() % 1'000'000'000};
    shared_state().recorder_sleeps.store(idle ? channel::Sleep::kLong : channel::Sleep::kBrief);
    syscall(SYS_futex, &shared_state().doorbell, FUTEX_WAIT, doorbell, &limit);
    shared_state().recorder_sleeps.store(channel::Sleep::kAwake);
}

void wake(const std::atomic<uint32_t>& futex, uint32_t waiters) {
    syscall(SYS_futex, &futex, FUTEX_WAKE, waiters);
}

void wake_all(const std::atomic<uint32_t>& futex) { wake(futex, INT_MAX); }

}  // namespace luge::recorder
