#include "trace/disk_room.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <tuple>

namespace luge::trace {
namespace {

constexpr uint64_t kStepBytes = 256 << 10;

}  // namespace

DiskRoom::DiskRoom(const File& file) : file_(file) {}

uint64_t DiskRoom::largest_size() const {
    struct statvfs disk {};
    if (fstatvfs(file_.descriptor(), &disk) != 0 || disk.f_blocks == 0) return file_size_limit();
    return std::min<uint64_t>(file_size_limit(), file_.size() + disk.f_bavail * disk.f_frsize);
}

bool DiskRoom::claim(uint64_t size) {
    if (size <= claimed_) return true;
    const uint64_t limit = file_size_limit();
    errno = EFBIG;
    return size <= limit && (allocate(std::min(size + kStepBytes, limit)) || allocate(size));
}

bool DiskRoom::allocate(uint64_t size) {
    if (TEMP_FAILURE_RETRY(fallocate(file_.descriptor(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(claimed_),
                                     static_cast<off_t>(size - claimed_))) != 0) {
        if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) return false;
        // A device needs no room. A file system without fallocate sets none aside, so others may yet take it.
        const bool fits = errno == ENODEV || size <= largest_size();
        errno = ENOSPC;
        if (!fits) return false;
    }
    claimed_ = size;
    return true;
}

void DiskRoom::cut(uint64_t size) {
    // What stays behind after a failure reads as a damaged block.
    std::ignore = ftruncate(file_.descriptor(), static_cast<off_t>(size));
    claimed_ = size;
}

}  // namespace luge::trace
