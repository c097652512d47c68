// Owners of a file descriptor and of a memory mapping.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

namespace luge {

class File {
public:
    File() = default;
    explicit File(int descriptor) : descriptor_(descriptor) {}
    // Adds O_CLOEXEC to the flags. Throws an Error that names the path.
    static File open(const std::filesystem::path& path, int flags, unsigned mode = 0666);
    File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
    File& operator=(File&& other) noexcept {
        std::swap(descriptor_, other.descriptor_);
        return *this;
    }
    ~File();

    explicit operator bool() const { return descriptor_ >= 0; }
    int descriptor() const { return descriptor_; }
    uint64_t size() const;
    // The file's path now, even after a rename. Nothing if it has been deleted, and empty if it is unknown.
    std::optional<std::filesystem::path> present_path() const;
    // Returns false, with errno set, unless every byte was written.
    [[nodiscard]] bool write(std::string_view bytes) const;
    // Returns the number of bytes read, which is short at the end of the file or after an error.
    size_t read_at(uint64_t offset, std::span<char> into) const;

private:
    int descriptor_ = -1;
};

class Mapping {
public:
    Mapping() = default;
    // Throws an Error if the kernel refuses.
    Mapping(const File& file, uint64_t offset, size_t size, int protection, int flags);
    Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
    Mapping& operator=(Mapping&& other) noexcept {
        std::swap(bytes_, other.bytes_);
        return *this;
    }
    ~Mapping();

    uint8_t* data() const { return bytes_.data(); }
    size_t size() const { return bytes_.size(); }

private:
    std::span<uint8_t> bytes_;
};

// The largest file that this process may write, as set by `ulimit -f`.
uint64_t file_size_limit();
// The most that this process may map, as set by `ulimit -v`.
uint64_t address_space_limit();

}  // namespace luge
