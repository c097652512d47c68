// The programs of a recording: which follows which through fork and exec, and how each ended.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "recorder/base/gaps.h"
#include "recorder/base/journal.h"
#include "recorder/processes/awaited_programs.h"
#include "recorder/processes/progress.h"
#include "recorder/processes/traced_process.h"
#include "recorder/processes/unseen_execs.h"
#include "trace/wording.h"

namespace luge::recorder {

// What is known of the first process when its recording ends.
struct ProgramEnd {
    std::optional<int> wait_status;
    bool runs_on = false;
};

class ProcessTable {
public:
    using ProcessPtr = std::shared_ptr<TracedProcess>;

    ProcessTable(const FunctionTable& functions, trace::FileWriter& writer, Gaps& gaps, Journal& journal);

    void add_first(int pid, std::vector<std::string> command, trace::Nanos time);
    // For the processes that Luge attaches to. add_running() ignores one that is known already.
    void add_running(int pid, int parent_pid, const std::vector<std::string>& command, trace::Nanos time);
    void add_module_to(int pid, trace::ModuleId module, uint64_t bias);
    void set_rank_of_first(int rank, int ranks);
    void start(const channel::ProcessStart& start, trace::Nanos time);
    // Null if no such process was announced.
    ProcessPtr find(uint32_t key) const;

    // Whether the process is in the recorder's pid namespace, so that its ids mean the same to both.
    bool is_here(const TracedProcess& process) const { return process.pid_namespace == own_namespace_; }
    uint64_t own_namespace() const { return own_namespace_; }
    // Null if no such process runs.
    const TracedProcess* with_pid(uint64_t pid_namespace, int pid) const;
    const TracedProcess& first_process() const { return *first_; }
    std::vector<const trace::Process*> running_here() const;
    // Whether the kernel says that any of the processes lives, including those that run untraced.
    bool has_living() const;
    // Whether a child of `vfork` has called exec since then, and has not announced itself yet.
    bool awaits_spawned(trace::Nanos since) const;

    void add_arguments(TracedProcess& process, std::string_view piece);
    void note_exec(TracedProcess& process, channel::Exec exec, TracedProcess::PendingExec details);
    void note_failed_exec(TracedProcess& process, int tid);
    UnseenExecs& unseen_execs() { return unseen_execs_; }
    // `parent` is null for the recorder's own child.
    void note_status(const TracedProcess* parent, int pid, int wait_status, trace::Nanos time);
    void note_end_of_first(const ProgramEnd& end, trace::Nanos time);
    void note_thread_end(const ProcessPtr& process);

    // save() writes a process to the journal, and describe() to the trace as well.
    void save(const TracedProcess& process);
    void describe(const TracedProcess& process);
    // For a salvage: takes up the processes that had not been retired. Throws an Error.
    void restore(const Journal::Entries& journal, const std::map<trace::ProcessId, trace::Process>& described,
                 const Progress& progress);
    // Takes the first process to have been killed, if it is gone and has not said how it ended.
    bool presume_first_killed(trace::Nanos time);

    // Finds out what became of the processes that have no thread left.
    void follow_up(trace::Nanos time);
    void finish(trace::Nanos time);

    // The last program of the first process.
    const trace::Process& first() const { return first_->description; }
    size_t count() const { return next_id_; }
    size_t still_running() const { return still_running_; }
    const trace::KilledProcesses& killed() const { return killed_; }

private:
    using Identity = std::pair<uint64_t, int>;  // a pid namespace, and a pid in it

    ProcessPtr add(Identity identity, int parent_pid, trace::Nanos time);
    // retire() and confirm_exec() change the table, so their argument must not be a reference into it.
    void retire(const ProcessPtr& process);
    ProcessPtr confirm_exec(const ProcessPtr& old, trace::Nanos time);
    void report_untraced(const TracedProcess& process, const TracedProcess::PendingExec& exec);
    void note_vanished(const ProcessPtr& process, trace::Nanos time);
    bool is_settled(const ProcessPtr& process, trace::Nanos time);

    const FunctionTable& functions_;
    trace::FileWriter& writer_;
    Gaps& gaps_;
    Journal& journal_;
    bool salvaging_ = false;  // then a pid may long since belong to another process
    const uint64_t own_namespace_;
    trace::ProcessId next_id_ = 0;
    size_t still_running_ = 0;
    ProcessPtr first_ = std::make_shared<TracedProcess>(functions_);
    std::map<uint32_t, ProcessPtr> by_key_;
    std::map<Identity, ProcessPtr> by_identity_;  // the latest program of each pid, until its status is known
    std::vector<ProcessPtr> threadless_;
    std::deque<ProcessPtr> vanished_;  // gone with no exit message; a parent may yet report their status
    std::deque<uint32_t> retired_keys_;
    std::vector<trace::Nanos> spawned_;  // when children of `vfork` called exec, until they start
    AwaitedPrograms awaited_;
    UnseenExecs unseen_execs_;
    trace::KilledProcesses killed_;
};

}  // namespace luge::recorder
