// A scratch folder beside a result. Files are made there and then moved, so a failure leaves what was there.
#pragma once

#include <cstdint>
#include <filesystem>

namespace luge::formats {

class Staging {
public:
    // Throws an Error that names `result` if its folder cannot be written.
    explicit Staging(const std::filesystem::path& result);
    Staging(const Staging&) = delete;
    Staging& operator=(const Staging&) = delete;
    ~Staging();

    const std::filesystem::path& folder() const { return folder_; }
    uint64_t bytes() const;
    // Replaces a file or an empty folder with one that is private. Throws an Error.
    void move_out(const std::filesystem::path& name, const std::filesystem::path& to) const;

private:
    std::filesystem::path folder_;
};

// `.` for a bare name.
std::filesystem::path folder_of(const std::filesystem::path& path);
// The longest prefix of a trace's path whose parent exists. Staging beside it creates no folders that a
// failure would leave behind.
std::filesystem::path path_for_staging(const std::filesystem::path& folder);

}  // namespace luge::formats
