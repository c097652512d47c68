#include "recorder/base/live_process.h"

#include <elf.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <fstream>

#include "recorder/base/process_status.h"
#include "support/error.h"

namespace luge::recorder {
namespace {

namespace fs = std::filesystem;

std::string user_name(uid_t user) {
    const passwd* entry = getpwuid(user);
    return entry != nullptr ? entry->pw_name : fmt::format("#{}", user);
}

std::string why_forbidden(int pid) {
    const auto owner = static_cast<uid_t>(std::strtoul(status_field(pid, "Uid").c_str(), nullptr, 10));
    if (geteuid() != 0 && owner != geteuid())
        return fmt::format("it belongs to another user, {}; run luge as that user or as root",
                           user_name(owner));
    int scope = 0;
    std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope;
    if (scope >= 3)
        return "ptrace is forbidden until the next boot, since kernel.yama.ptrace_scope is 3; start the "
               "program "
               "with `luge record`";
    if (geteuid() == 0)
        return "ptrace is forbidden, since luge lacks CAP_SYS_PTRACE; give it to the container, as with "
               "`docker run --cap-add SYS_PTRACE`";
    if (scope > 0)
        return fmt::format(
            "ptrace is forbidden, since kernel.yama.ptrace_scope is {}; run luge as root, or allow it with "
            "`sysctl kernel.yama.ptrace_scope=0`",
            scope);
    return "ptrace is forbidden for it, since it has changed its user, has capabilities or has made itself "
           "undumpable; run luge as root";
}

}  // namespace

const Region* region_at(const std::vector<Region>& regions, uint64_t address) {
    const auto found = std::ranges::upper_bound(regions, address, {}, &Region::end);
    return found != regions.end() && found->contains(address) ? &*found : nullptr;
}

std::vector<Region> read_regions(const fs::path& folder) {
    std::vector<Region> regions;
    std::ifstream lines(folder / "maps");
    for (std::string line; std::getline(lines, line);) {
        Region& region = regions.emplace_back();
        std::array<char, 5> access{};
        int path_start = static_cast<int>(line.size());
        std::sscanf(line.c_str(), "%lx-%lx %4s %lx %*s %*s %n", &region.start, &region.end, access.data(),
                    &region.offset, &path_start);
        region.path = line.substr(path_start);
        region.is_code = access[2] == 'x';
        region.protection = (access[0] == 'r' ? PROT_READ : 0) | (access[1] == 'w' ? PROT_WRITE : 0) |
                            (region.is_code ? PROT_EXEC : 0);
        region.is_shared = access[3] == 's';
    }
    return regions;
}

uint64_t auxiliary_value(const fs::path& folder, uint64_t type) {
    std::ifstream entries(folder / "auxv");
    for (Elf64_auxv_t entry{}; entries.read(reinterpret_cast<char*>(&entry), sizeof entry);)
        if (entry.a_type == type) return entry.a_un.a_val;
    return 0;
}

std::vector<int> live_threads(int pid, const std::set<int>& except) {
    std::vector<int> threads;
    std::error_code error;
    for (fs::directory_iterator next(fmt::format("/proc/{}/task", pid), error);
         !error && next != fs::directory_iterator(); next.increment(error)) {
        const int tid = std::stoi(next->path().filename());
        if (!except.contains(tid) && runs_programs_code(pid, tid)) threads.push_back(tid);
    }
    return threads;
}

std::vector<int> children_of(int pid) {
    std::vector<int> children;
    if (fs::exists("/proc/thread-self/children")) {
        for (int tid : live_threads(pid)) {
            std::ifstream list(fmt::format("/proc/{}/task/{}/children", pid, tid));
            for (int child = 0; list >> child;) children.push_back(child);
        }
    } else {  // not every kernel keeps those lists
        for (const fs::directory_entry& entry : fs::directory_iterator("/proc"))
            if (const int other = std::atoi(entry.path().filename().c_str());
                other != 0 && parent_of(other) == pid)
                children.push_back(other);
    }
    std::erase_if(children, [](int child) { return child == getpid() || live_threads(child).empty(); });
    return children;
}

fs::path live_folder(int pid) {
    const std::vector<int> threads = runs_programs_code(pid, pid) ? std::vector<int>() : live_threads(pid);
    return fmt::format("/proc/{}", threads.empty() ? pid : threads.front());
}

std::string status_field(int id, std::string_view name) {
    std::ifstream lines(fmt::format("/proc/{}/status", id));
    const std::string start = fmt::format("{}:\t", name);
    for (std::string line; std::getline(lines, line);)
        if (line.starts_with(start)) return line.substr(start.size());
    return {};
}

LiveProcess::LiveProcess(int pid) : pid_(pid) {
    if (live_threads(pid).empty())
        throw Error("there is no such process, or it has ended; check the id with `ps`");
    memory_ = File(open((folder() / "mem").c_str(), O_RDWR | O_CLOEXEC));
    if (!memory_ && (errno == EACCES || errno == EPERM)) throw Error("{}", why_forbidden(pid));
    if (!memory_) throw Error("its memory cannot be opened: {}", errno_text());
}

// Once the address space is gone, a read of /proc/PID/mem returns 0. Until then, one at address 0 fails.
void LiveProcess::expect_same_program() const {
    if (char byte = 0; pread(memory_.descriptor(), &byte, 1, 0) == 0)
        throw Error("it has ended, or has run another program meanwhile");
}

fs::path LiveProcess::own_path(const fs::path& path) const {
    const fs::path own = folder() / "root" / path.relative_path();
    std::error_code ignored;
    return fs::equivalent(own, path, ignored) ? path : own;
}

fs::path LiveProcess::file_of(const Region& region) const {
    // The kernel gives the mapping's path and the root as seen from outside a chroot. A file from before the
    // chroot lies outside it.
    std::error_code ignored;
    const fs::path inside =
        fs::path(region.path).lexically_relative(fs::read_symlink(folder() / "root", ignored));
    return inside.empty() || *inside.begin() == ".." ? fs::path(region.path) : own_path("/" / inside);
}

std::filesystem::path path_of_deleted(const std::filesystem::path& folder, const Region& region) {
    std::error_code ignored;
    if (std::filesystem::read_symlink(folder / "exe", ignored) == region.path) return folder / "exe";
    return folder / fmt::format("map_files/{:x}-{:x}", region.start, region.end);
}

std::vector<Region> LiveProcess::regions() const { return read_regions(folder()); }

uint64_t LiveProcess::auxiliary_value(uint64_t type) const {
    return recorder::auxiliary_value(folder(), type);
}

std::string LiveProcess::read_bytes(uint64_t address, size_t size) const {
    std::string bytes(size, '\0');
    bytes.resize(memory_.read_at(address, bytes));
    return bytes;
}

std::string LiveProcess::read_text(uint64_t address) const {
    const std::string bytes = read_bytes(address, PATH_MAX);
    return bytes.substr(0, bytes.find('\0'));
}

bool LiveProcess::write(uint64_t address, std::string_view bytes) const {
    return pwrite(memory_.descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(address)) ==
           static_cast<ssize_t>(bytes.size());
}

}  // namespace luge::recorder
