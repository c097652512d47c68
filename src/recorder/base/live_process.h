// A running process as /proc shows it: its threads, its mappings and its memory.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "support/file.h"

namespace luge::recorder {

struct Region {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t offset = 0;
    bool is_code = false;
    std::string path;  // with " (deleted)" after it, if the file is
    int protection = 0;
    bool is_shared = false;

    static constexpr std::string_view kDeleted = " (deleted)";

    bool is_deleted() const { return path.ends_with(kDeleted); }
    bool contains(uint64_t address) const { return address >= start && address < end; }
};

// Null if no region contains the address.
const Region* region_at(const std::vector<Region>& regions, uint64_t address);
// Where Luge can read the file of a region that an upgrade has replaced. A library takes root for that.
std::filesystem::path path_of_deleted(const std::filesystem::path& folder, const Region& region);
// The mappings of the process or thread with that folder in /proc.
std::vector<Region> read_regions(const std::filesystem::path& folder);
uint64_t auxiliary_value(const std::filesystem::path& folder, uint64_t type);
// The threads that can run the program's code. Empty once the process has ended.
std::vector<int> live_threads(int pid, const std::set<int>& except = {});
// The living children of a process, never including Luge itself.
std::vector<int> children_of(int pid);
// The folder in /proc of a living thread of the process, since the main thread may have ended.
std::filesystem::path live_folder(int pid);
// A line of /proc/ID/status, or empty.
std::string status_field(int id, std::string_view name);
// A hexadecimal field of /proc/ID/status, such as a set of signals.
inline uint64_t status_bits(int id, std::string_view name) {
    return std::strtoull(status_field(id, name).c_str(), nullptr, 16);
}

// Access to the program that a process ran when this object was made, and to none that it runs later.
class LiveProcess {
public:
    // Throws an Error that names the cause and the remedy.
    explicit LiveProcess(int pid);

    int pid() const { return pid_; }
    std::filesystem::path folder() const { return live_folder(pid_); }
    // Throws an Error if the process has ended or called exec.
    void expect_same_program() const;
    // Where Luge finds the file that the process, with its own root and mounts, means by an absolute path.
    std::filesystem::path own_path(const std::filesystem::path& path) const;
    std::filesystem::path file_of(const Region& region) const;
    std::vector<Region> regions() const;
    // An entry of the process's auxiliary vector, or 0.
    uint64_t auxiliary_value(uint64_t type) const;

    // Whatever cannot be read is left out, or zero.
    std::string read_bytes(uint64_t address, size_t size) const;
    std::string read_text(uint64_t address) const;
    template <typename T>
    T read(uint64_t address) const {
        T value{};
        memory_.read_at(address, {reinterpret_cast<char*>(&value), sizeof value});
        return value;
    }
    [[nodiscard]] bool write(uint64_t address, std::string_view bytes) const;

private:
    int pid_;
    File memory_;
};

}  // namespace luge::recorder
