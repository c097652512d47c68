// One program that a process runs: what it has loaded where, its fibers, and what it has said of its end.
#pragma once

#include "channel/record.h"
#include "recorder/modules/function_table.h"
#include "recorder/stacks/fibers.h"

namespace luge::recorder {

struct TracedProcess final : JumpTargets {
    explicit TracedProcess(const FunctionTable& table) : JumpTargets(table.has_results()), functions(table) {}

    bool is_inside(uint32_t function, uint32_t target) const override;
    bool leads_to(uint32_t caller, uint32_t target, uint32_t callee) const override;
    bool leads_to_adapter(uint32_t caller, uint32_t target) const override;
    std::optional<trace::NameId> counted_function_at(uint32_t target) const override;
    std::string unseen_result(uint32_t function) const override;
    bool lies_in(const LoadedModule& module, uint64_t address) const;
    // The module that an address lies in, or null, and the address in its file.
    std::pair<const LoadedModule*, uint64_t> locate(uint64_t address) const;
    // The name of the variable at an address, or empty if it has no symbol.
    std::string variable_at(uint64_t address) const;
    // The name of the function that starts at an address, or empty.
    std::string function_at(uint64_t address) const;
    void add_module(trace::ModuleId module, uint64_t bias);
    void note_exit(channel::Exit exit, int tid, trace::Nanos time);
    void note_status(int wait_status, trace::Nanos time);

    // For the journal: all that the trace does not have, except the fibers.
    std::string pack() const;
    void unpack(const std::string& entry);

    struct PendingExec {
        std::string path;
        channel::ExecTarget target;
        trace::Nanos time;
        int tid;
    };

    trace::Process description;
    uint64_t pid_namespace = 0;
    uint32_t key = 0;  // 0 until its runtime has started
    size_t live_threads = 0;
    std::string arguments;
    std::optional<PendingExec> exec;
    std::optional<trace::Nanos> last_instruction;  // when it called _exit or exec, or was found to be gone
    bool has_status = false;  // its end is final: the wait status is known, or no longer awaited
    bool has_mpi = false;
    File pidfd;

    const FunctionTable& functions;
    std::vector<std::vector<uint64_t>> biases;  // by module: each load bias, the latest first
    std::vector<channel::StubsPlaced> stubs;    // only while sampling
    Fibers fibers;
};

}  // namespace luge::recorder
