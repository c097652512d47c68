#include "recorder/polling/x86_64/stopped_thread.h"

#include <elf.h>
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <cerrno>
#include <climits>

#include "recorder/attach/x86_64/thread_state.h"
#include "recorder/polling/x86_64/detour.h"

namespace luge::recorder {
namespace {

constexpr uint64_t kCodeSegmentOf64Bits = 0x33;
constexpr long kGoesOnByRestartSyscall = -516;  // ERESTART_RESTARTBLOCK

bool grants_privileges(const std::filesystem::path& program) {
    struct stat status {};
    return stat(program.c_str(), &status) == 0 &&
           ((status.st_mode & (S_ISUID | S_ISGID)) != 0 ||
            getxattr(program.c_str(), "security.capability", nullptr, 0) > 0);
}

}  // namespace

StoppedThread::StoppedThread(int pid, int tid, int signal)
    : pid_(pid), tid_(tid), signal_(signal), is_alive_(ptrace(PTRACE_GETREGS, tid, 0, &registers_) == 0) {}

Disturbance StoppedThread::repair(const std::optional<EarlierWait>& wait) const {
    const user_regs_struct& r = registers_;
    if (!was_in_kernel() || r.cs != kCodeSegmentOf64Bits) return Disturbance::kNone;
    const auto result = static_cast<long>(r.rax);
    if (has_new_program()) return repair_exec();
    // `syscall` leaves the address behind it in rcx. If the thread is elsewhere, the kernel has already
    // turned it to a handler or a restart, and rax is no result.
    if (r.rcx != r.rip) return Disturbance::kNone;
    if (ThreadState{.registers = r}.was_blocked() && resume_detour(tid_, r)) return Disturbance::kRestarted;
    // `close` has let go of its descriptor even if it fails.
    const bool has_failed = result == -EINTR && r.orig_rax != SYS_close;
    if (has_failed || (result == kGoesOnByRestartSyscall && has_own_filter())) {
        resume_wait(wait);
        return Disturbance::kRestarted;
    }
    const SystemCall call = call_in(r);
    if (wait && wait->was_asleep && result >= 0 && !will_run_handler() && resume_batch(*wait))
        return Disturbance::kCompleted;
    if (is_beyond_repair(tid_, call)) return Disturbance::kBeyondRepair;
    const std::optional<Remainder> rest = result > 0 ? remainder_of(tid_, call, r.rax) : std::nullopt;
    if (!rest || will_run_handler()) return Disturbance::kNone;
    return complete(*rest, wait) ? Disturbance::kCompleted : Disturbance::kBeyondRepair;
}

void StoppedThread::resume_wait(const std::optional<EarlierWait>& wait) const {
    const std::optional<TimeLimit> limit =
        wait ? time_limit_of(pid_, tid_, call_in(registers_)) : std::nullopt;
    if (!wait || !limit || has_own_filter() || !complete_wait(tid_, registers_, *limit, wait->since))
        restart_unless_handled(tid_, registers_);
}

bool StoppedThread::resume_batch(const EarlierWait& wait) const {
    const SystemCall call = call_in(registers_);
    if (peeks_at_more(call, registers_.rax)) return restart_unless_handled(tid_, registers_);
    const std::optional<Remainder> rest = remainder_of_batch(pid_, call, registers_.rax);
    return rest && complete(*rest, wait);
}

bool StoppedThread::complete(const Remainder& rest, const std::optional<EarlierWait>& wait) const {
    if (has_own_filter()) return false;
    if (!wait) return complete_transfer(tid_, registers_, rest, std::nullopt, std::nullopt);
    return complete_transfer(tid_, registers_, rest, time_limit_of(pid_, tid_, rest.call), wait->since);
}

bool StoppedThread::has_new_program() const {
    return (registers_.orig_rax == SYS_execve || registers_.orig_rax == SYS_execveat) && registers_.rax == 0;
}

// A handler would have cut the transfer short anyway, and the program may count on that.
bool StoppedThread::will_run_handler() const {
    const TaskStatus status = TaskFiles(pid_, tid_).status().value_or(TaskStatus());
    // The first thread is the kernel's choice for a signal to the process.
    const uint64_t pending = status.pending | (tid_ == pid_ ? status.pending_for_process : 0);
    return (((pending & ~status.blocked) | (signal_ != 0 ? signal_bit(signal_) : 0)) & status.caught) != 0;
}

// The poller stops no such thread, but the filter may have come since it looked.
bool StoppedThread::has_own_filter() const {
    return TaskFiles(pid_, tid_).status().value_or(TaskStatus()).has_own_filter();
}

// The kernel grants a traced thread no privileges. But nothing of the new program has run yet.
Disturbance StoppedThread::repair_exec() const {
    const std::filesystem::path folder = fmt::format("/proc/{}", tid_);
    if (!grants_privileges(folder / "exe")) return Disturbance::kNone;
    const uint64_t path_address = auxiliary_value(folder, AT_EXECFN);
    std::string text(PATH_MAX + 1, '\0');
    read_memory(tid_, path_address, {text.data(), PATH_MAX});
    const std::filesystem::path path = text.c_str();
    // If it names a script, the arguments have been changed for the interpreter.
    std::error_code ignored;
    const bool is_program = equivalent(folder / (path.is_absolute() ? "root" : "cwd") / path.relative_path(),
                                       folder / "exe", ignored);
    return is_program && repeat_exec(tid_, registers_, path_address) ? Disturbance::kCompleted
                                                                     : Disturbance::kBeyondRepair;
}

binary::FrameRegisters StoppedThread::frame() const { return ThreadState{.registers = registers_}.frame(); }

}  // namespace luge::recorder
