#include "recorder/ptrace/x86_64/stopped_thread.h"

#include <elf.h>
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include <cerrno>
#include <climits>
#include <fstream>

#include "recorder/ptrace/x86_64/detour.h"
#include "recorder/ptrace/x86_64/thread_state.h"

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

std::string text_at(int tid, uint64_t address) {
    std::string text(PATH_MAX + 1, '\0');
    read_memory(tid, address, {text.data(), PATH_MAX});
    return text.substr(0, text.find('\0'));
}

// `folder` is the thread's in /proc.
bool is_program(const std::filesystem::path& folder, const std::filesystem::path& path) {
    std::error_code ignored;
    return equivalent(folder / (path.is_absolute() ? "root" : "cwd") / path.relative_path(), folder / "exe",
                      ignored);
}

// The kernel puts an interpreter, and perhaps an option, before the path of a script.
std::optional<uint64_t> index_of_script(const std::filesystem::path& folder, const std::string& path) {
    constexpr uint64_t kLastIndex = 10;  // an interpreter may be a script too
    std::ifstream arguments(folder / "cmdline");
    std::string argument;
    for (uint64_t index = 0; index <= kLastIndex && std::getline(arguments, argument, '\0'); index++)
        if (index > 0 && argument == path) return index;
    return std::nullopt;
}

}  // namespace

StoppedThread::StoppedThread(int pid, int tid, int signal)
    : pid_(pid), tid_(tid), signal_(signal), is_alive_(ptrace(PTRACE_GETREGS, tid, 0, &registers_) == 0) {}

Disturbance StoppedThread::repair(const std::optional<EarlierWait>& wait, const LastSleep& sleep) const {
    const user_regs_struct& r = registers_;
    if (!was_in_kernel() || r.cs != kCodeSegmentOf64Bits) return Disturbance::kNone;
    const auto result = static_cast<long>(r.rax);
    if (has_new_program()) return repair_exec();
    // `syscall` leaves the address behind it in rcx. If the thread is elsewhere, the kernel has already
    // turned it to a handler or a restart, and rax is no result.
    if (r.rcx != r.rip) return Disturbance::kNone;
    if (ThreadState{.registers = r}.was_blocked() && resume_detour(pid_, tid_, r))
        return Disturbance::kRestarted;
    // `close` has let go of its descriptor even if it fails.
    const bool has_failed = result == -EINTR && r.orig_rax != SYS_close;
    if (has_failed || (result == kGoesOnByRestartSyscall && has_own_filter())) {
        resume_wait(wait);
        return Disturbance::kRestarted;
    }
    return repair_result(wait, sleep);
}

Disturbance StoppedThread::repair_result(const std::optional<EarlierWait>& wait,
                                         const LastSleep& sleep) const {
    const SystemCall call = call_in(registers_);
    const auto done = static_cast<long>(registers_.rax);
    std::optional<Remainder> rest;
    if (wait && wait->was_asleep && done >= 0) rest = remainder_of_ring_wait(call);
    if (!rest && done > 0) rest = remainder_of(pid_, tid_, call, done, wait ? wait->control : std::nullopt);
    const bool is_unsure = is_beyond_repair(pid_, tid_, call);
    if (!rest && is_unsure) return Disturbance::kBeyondRepair;
    const bool peeks = done > 0 && peeks_at_more(pid_, tid_, call, done);
    if ((!rest && !peeks) || will_run_handler()) return Disturbance::kNone;

    std::optional<TimeLimit> limit = time_limit_of(pid_, tid_, rest ? rest->call : call);
    if (rest && rest->terminals_limit_ns != 0) limit = TimeLimit{.ns = rest->terminals_limit_ns};
    const int64_t now = monotonic_now();
    // The call's time limit may have woken the thread, and not the stop.
    if (limit && sleep.call == call && now - sleep.earliest_start >= limit->ns) return Disturbance::kNone;
    if (peeks) return restart_unless_handled(tid_, registers_) ? Disturbance::kRestarted : Disturbance::kNone;
    const bool goes_on = !has_own_filter() && complete_transfer(pid_, tid_, registers_, *rest, done, limit,
                                                                wait ? wait->since : now);
    if (rest->is_precaution) return goes_on ? Disturbance::kRestarted : Disturbance::kNone;
    return goes_on && !is_unsure ? Disturbance::kCompleted : Disturbance::kBeyondRepair;
}

void StoppedThread::resume_wait(const std::optional<EarlierWait>& wait) const {
    const SystemCall call = call_in(registers_);
    const std::optional<TimeLimit> limit = wait ? time_limit_of(pid_, tid_, call) : std::nullopt;
    if (limit && !has_own_filter()) {
        if (const std::optional<Remainder> all = whole_transfer(call);
            all ? complete_transfer(pid_, tid_, registers_, *all, 0, limit, wait->since)
                : complete_wait(pid_, tid_, registers_, *limit, wait->since))
            return;
    }
    restart_unless_handled(tid_, registers_);
}

// The whole transfer as a remainder, for a call that has moved nothing yet. A plain restart would give it its
// whole time limit again.
std::optional<Remainder> StoppedThread::whole_transfer(const SystemCall& call) const {
    const bool is_plain =
        call.number == SYS_write || call.number == SYS_writev ||
        ((call.number == SYS_sendto || call.number == SYS_recvfrom) && call.arguments[4] == 0);
    std::optional<Remainder> all = is_plain ? remainder_of(pid_, tid_, call, 0) : std::nullopt;
    if (!all || !all->shares_limit || all->question != Topic::kNone) return std::nullopt;
    all->call.arguments[3] = call.number == SYS_sendto || call.number == SYS_recvfrom ? call.arguments[3] : 0;
    return all;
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

// The poller stops no thread with a seccomp filter, but one may have been installed since it checked.
bool StoppedThread::has_own_filter() const {
    return TaskFiles(pid_, tid_).status().value_or(TaskStatus()).has_own_filter();
}

// An exec under ptrace grants no privileges. Nothing of the new program has run yet, so the exec can be
// repeated untraced.
Disturbance StoppedThread::repair_exec() const {
    const std::filesystem::path folder = fmt::format("/proc/{}", tid_);
    if (!grants_privileges(folder / "exe")) return Disturbance::kNone;
    std::string path = text_at(tid_, auxiliary_value(folder, AT_EXECFN));
    std::optional<uint64_t> first_argument = 0;
    if (!is_program(folder, path)) first_argument = index_of_script(folder, path);
    if (!first_argument) {
        // The program was run through a descriptor, which may be closed by now.
        std::error_code ignored;
        path = read_symlink(folder / "exe", ignored);
        if (!is_program(folder, path)) path = "/proc/self/exe";
    }
    return repeat_exec(pid_, tid_, registers_, path, first_argument.value_or(0)) ? Disturbance::kCompleted
                                                                                 : Disturbance::kBeyondRepair;
}

binary::FrameRegisters StoppedThread::frame() const { return ThreadState{.registers = registers_}.frame(); }

}  // namespace luge::recorder
