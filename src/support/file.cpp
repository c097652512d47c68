#include "support/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/error.h"

namespace luge {

File File::open(const std::filesystem::path& path, int flags, unsigned mode) {
    File file(::open(path.c_str(), flags | O_CLOEXEC, mode));
    if (!file) throw Error("cannot open {}: {}", path.string(), errno_text());
    return file;
}

File::~File() {
    if (descriptor_ >= 0) close(descriptor_);
}

std::optional<std::filesystem::path> File::present_path() const {
    if (struct stat status{}; fstat(descriptor_, &status) == 0 && status.st_nlink == 0) return std::nullopt;
    std::error_code ignored;
    return std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", descriptor_), ignored);
}

uint64_t File::size() const {
    struct stat status {};
    return fstat(descriptor_, &status) == 0 ? status.st_size : 0;
}

bool File::write(std::string_view bytes) const {
    while (!bytes.empty()) {
        ssize_t written = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
        if (written < 0) return false;
        bytes.remove_prefix(written);
    }
    return true;
}

size_t File::read_at(uint64_t offset, std::span<char> into) const {
    size_t done = 0;
    while (done < into.size()) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(descriptor_, into.data() + done, into.size() - done, static_cast<off_t>(offset + done)));
        if (got <= 0) break;
        done += got;
    }
    return done;
}

Mapping::Mapping(const File& file, uint64_t offset, size_t size, int protection, int flags) {
    if (size == 0) return;
    void* address = mmap(nullptr, size, protection, flags, file.descriptor(), static_cast<off_t>(offset));
    if (address == MAP_FAILED) throw Error("cannot map {} bytes: {}", size, errno_text());
    bytes_ = {static_cast<uint8_t*>(address), size};
}

Mapping::~Mapping() {
    if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

uint64_t file_size_limit() {
    rlimit limit{};
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

uint64_t address_space_limit() {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    return limit.rlim_cur;
}

}  // namespace luge
