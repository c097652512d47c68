#include "recorder/ptrace/task_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <charconv>
#include <chrono>

namespace luge::recorder {
namespace {

std::atomic<size_t> open_files = 0;

// The rest of the recorder needs descriptors too, and each open file of /proc holds a page of kernel memory.
size_t most_open_files() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return std::min<size_t>(limit.rlim_cur / 4, 8192);
}

class Words {
public:
    explicit Words(std::string_view text) : rest_(text) {}

    std::string_view next() {
        const std::string_view word = rest_.substr(0, rest_.find(' '));
        rest_.remove_prefix(std::min(word.size() + 1, rest_.size()));
        return word;
    }
    Words& skip(int words) {
        while (words-- > 0) next();
        return *this;
    }
    template <typename T = uint64_t>
    T number(int base = 10) {
        std::string_view word = next();
        if (word.starts_with("0x")) word.remove_prefix(2);
        T value = 0;
        std::from_chars(word.data(), word.data() + word.size(), value, base);
        return value;
    }

private:
    std::string_view rest_;
};

}  // namespace

int64_t monotonic_now() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::string_view ProcFile::read() {
    thread_local std::array<char, 8192> text;
    const bool is_new = !file_;
    if (is_new) {
        file_ = File(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
        if (!file_) return {};
        open_files++;
    }
    const ssize_t size = pread(file_.descriptor(), text.data(), text.size(), 0);
    const int cause = errno;
    if (is_new && open_files > most_open_files()) close();
    errno = cause;
    return {text.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

void ProcFile::close() {
    if (file_) open_files--;
    file_ = File();
}

TaskFiles::TaskFiles(int pid, int tid)
    : folder_(fmt::format("/proc/{}/task/{}/", pid, tid)),
      schedstat_(folder_ + "schedstat"),
      stat_(folder_ + "stat"),
      status_(folder_ + "status"),
      syscall_(folder_ + "syscall") {}

bool TaskFiles::has_schedstat() {
    static const bool has = TaskFiles(getpid(), gettid()).schedstat().value_or(SchedStat()).turns > 0;
    return has;
}

std::optional<SchedStat> TaskFiles::schedstat() {
    const std::string_view text = schedstat_.read();
    if (text.empty()) return std::nullopt;
    Words words(text);
    return SchedStat{words.number<int64_t>(), words.number<int64_t>(), words.number<int64_t>()};
}

std::optional<TaskStat> TaskFiles::stat() {
    const std::string_view text = stat_.read();
    const size_t name_end = text.rfind(") ");
    if (name_end == std::string_view::npos) return std::nullopt;
    // The numbers are those of proc(5).
    Words words(text.substr(name_end + 2));
    TaskStat stat;
    stat.state = words.next()[0];                                            // 3
    stat.parent = words.number<int>();                                       // 4
    stat.flags = words.skip(4).number();                                     // 9
    stat.mapped_bytes = words.skip(13).number();                             // 23
    stat.layout = {words.skip(2).number(), words.number(), words.number()};  // 26 to 28
    stat.cpu = words.skip(10).number<int>();                                 // 39
    return stat;
}

std::optional<TaskStatus> TaskFiles::status() {
    std::string_view text = status_.read();
    if (text.empty()) return std::nullopt;
    // Each search goes on from the last, so the fields must be read in the file's order.
    auto field = [&](std::string_view start, int base = 10) -> uint64_t {
        const size_t position = text.find(start);
        if (position == std::string_view::npos) return 0;
        text.remove_prefix(std::min(text.find_first_not_of(' ', position + start.size()), text.size()));
        return Words(text.substr(0, text.find('\n'))).number(base);
    };
    TaskStatus status;
    status.pid = static_cast<int>(field("\nTgid:\t"));
    status.parent = static_cast<int>(field("\nPPid:\t"));
    status.tracer = static_cast<int>(field("\nTracerPid:\t"));
    status.mapped_but_data_kb = field("\nVmSize:\t");
    status.mapped_but_data_kb -= field("\nVmData:\t");
    status.mapped_but_data_kb -= field("\nVmStk:\t");
    status.threads = static_cast<int>(field("\nThreads:\t"));
    status.pending = field("\nSigPnd:\t", 16);
    status.pending_for_process = field("\nShdPnd:\t", 16);
    status.blocked = field("\nSigBlk:\t", 16);
    status.ignored = field("\nSigIgn:\t", 16);
    status.caught = field("\nSigCgt:\t", 16);
    status.seccomp_mode = static_cast<int>(field("\nSeccomp:\t"));
    status.seccomp_filters = static_cast<int>(field("\nSeccomp_filters:\t"));
    status.voluntary_switches = static_cast<int64_t>(field("\nvoluntary_ctxt_switches:\t"));
    status.switches =
        status.voluntary_switches + static_cast<int64_t>(field("\nnonvoluntary_ctxt_switches:\t"));
    return status;
}

bool TaskStatus::has_own_filter() const {
    if (seccomp_mode == 0) return false;
    static const TaskStatus kLuges = TaskFiles(getpid(), getpid()).status().value_or(TaskStatus());
    return seccomp_mode != kLuges.seccomp_mode || seccomp_filters > kLuges.seccomp_filters;
}

std::optional<BlockedAt> TaskFiles::blocked_at() {
    const std::string_view text = syscall_.read();
    if (text.empty()) return std::nullopt;
    errno = 0;
    if (text.starts_with("running")) return std::nullopt;
    Words words(text);
    BlockedAt blocked;
    blocked.call.number = words.number<long>();
    if (blocked.call.number >= 0)
        for (uint64_t& argument : blocked.call.arguments) argument = words.number(16);
    blocked.stack_pointer = words.number(16);
    blocked.address = words.number(16);
    return blocked;
}

bool TaskFiles::has_children() const { return !ProcFile(folder_ + "children").read().empty(); }

void TaskFiles::keep_only_schedstat() {
    stat_.close();
    status_.close();
    syscall_.close();
}

size_t read_memory(int tid, uint64_t address, std::span<char> into) {
    const iovec here{into.data(), into.size()};
    const iovec there{reinterpret_cast<void*>(address), into.size()};
    const ssize_t size = process_vm_readv(tid, &here, 1, &there, 1, 0);
    if (size >= 0 || (errno != EPERM && errno != ENOSYS)) return std::max<ssize_t>(size, 0);
    // A seccomp profile may refuse that call, though the file allows the same.
    return File(open(fmt::format("/proc/{}/mem", tid).c_str(), O_RDONLY | O_CLOEXEC)).read_at(address, into);
}

}  // namespace luge::recorder
