// What /proc tells of one thread, read cheaply enough to do so a thousand times a second.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "support/file.h"

namespace luge::recorder {

// CLOCK_MONOTONIC.
int64_t monotonic_now();

// A file of /proc that stays open between reads, as long as descriptors are plentiful.
class ProcFile {
public:
    explicit ProcFile(std::string path) : path_(std::move(path)) {}
    ProcFile(const ProcFile&) = delete;
    ProcFile& operator=(const ProcFile&) = delete;
    ~ProcFile() { close(); }

    // The file's first 8 KB, valid until this thread's next read. Empty, with errno set, on failure.
    std::string_view read();
    void close();

private:
    std::string path_;
    File file_;
};

// A thread's sums from /proc/PID/schedstat. The times lag while the thread runs or waits for a CPU, and are
// exact otherwise.
struct SchedStat {
    int64_t cpu_ns = 0;
    int64_t run_delay_ns = 0;
    int64_t turns = 0;  // how often it has been given a CPU

    bool operator==(const SchedStat&) const = default;
};

struct TaskStat {
    char state = 0;
    int parent = 0;
    uint64_t flags = 0;
    uint64_t mapped_bytes = 0;
    std::array<uint64_t, 3> layout{};  // where code and stack lie, which an exec changes
    int cpu = 0;                       // on which it runs, or last ran

    bool is_runnable() const { return state == 'R'; }
    bool is_ending() const { return (flags & 0x4) != 0; }        // PF_EXITING
    bool is_kernels() const { return (flags & 0x200010) != 0; }  // PF_KTHREAD, PF_IO_WORKER
    bool is_before_exec() const { return (flags & 0x40) != 0; }  // PF_FORKNOEXEC
};

struct TaskStatus {
    int pid = 0;
    int parent = 0;
    int tracer = 0;
    int threads = 0;
    uint64_t mapped_but_data_kb = 0;  // changes with libraries and shared memory, but not with the heap
    // Sets of signals.
    uint64_t pending = 0, pending_for_process = 0, blocked = 0, ignored = 0, caught = 0;
    int seccomp_mode = 0, seccomp_filters = 0;
    int64_t voluntary_switches = 0, switches = 0;

    // Whether the thread has a seccomp filter beyond a container's, under which Luge runs too.
    bool has_own_filter() const;
};

constexpr uint64_t signal_bit(int signal) { return uint64_t{1} << (signal - 1); }

struct SystemCall {
    long number = -1;
    std::array<uint64_t, 6> arguments{};

    bool operator==(const SystemCall&) const = default;
};

struct BlockedAt {
    SystemCall call;  // none in a page fault
    uint64_t stack_pointer = 0;
    uint64_t address = 0;

    bool operator==(const BlockedAt&) const = default;
};

// One thread's files in /proc. Each reader gives nothing once the thread is gone.
class TaskFiles {
public:
    TaskFiles(int pid, int tid);

    // Not every kernel is built to keep the scheduler's sums.
    static bool has_schedstat();
    std::optional<SchedStat> schedstat();
    std::optional<TaskStat> stat();
    std::optional<TaskStatus> status();
    // Also gives nothing if the thread is runnable, and then errno is 0. It needs the right to ptrace, but
    // does not disturb the thread.
    std::optional<BlockedAt> blocked_at();
    bool has_children() const;
    // Closes the other files, for a thread that is likely to sleep on.
    void keep_only_schedstat();

private:
    std::string folder_;
    ProcFile schedstat_, stat_, status_, syscall_;
};

// Returns how many bytes it has read, which is fewer if the mapping ends first.
size_t read_memory(int tid, uint64_t address, std::span<char> into);

}  // namespace luge::recorder
