// What the poller knows of a process: where its code lies, and whether its threads may be stopped.
#pragma once

#include <memory>

#include "recorder/polling/ptrace_aversion.h"
#include "recorder/ptrace/task_files.h"

namespace luge::recorder {

class PolledProcess {
public:
    using Code = std::shared_ptr<const std::vector<Region>>;

    explicit PolledProcess(int pid) : pid_(pid) {}

    int pid() const { return pid_; }
    void read_code(int tid);
    // Reads the mappings again if a thread's figures suggest that they have changed.
    void update(int tid, const TaskStat& stat, int64_t now);
    const Code& code() const { return code_; }
    // Reads the mappings again if they lack the address.
    const Code& code_with(int tid, uint64_t address);
    // Why no thread of the process may be stopped, or empty.
    std::string_view aversion(int tid, const TaskStatus& status, PtraceAversion& checker);

    // Counts a thread, other than the main one, into or out of a sleep that those signals would end.
    void count_sleeper(uint64_t signals, int change);
    uint64_t sleepers_signals() const;

    // How many of its threads were last seen in a call that a stray wake-up would cut short.
    int fragile_waits = 0;

private:
    const int pid_;
    Code code_ = std::make_shared<const std::vector<Region>>();
    std::array<uint64_t, 3> layout_{};
    uint64_t mapped_bytes_ = 0;
    int64_t read_at_ = 0;
    int64_t read_cost_ = 0;
    std::optional<std::string_view> aversion_;
    bool uses_io_uring_ = false;
    uint64_t mapped_but_data_kb_ = 0;
    std::map<uint64_t, int> sleepers_;  // by their signals
};

}  // namespace luge::recorder
