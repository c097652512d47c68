#include "runtime/group_alias.h"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "runtime/safe_read.h"
#include "runtime/system.h"

namespace luge::runtime {
namespace {

using channel::Hook;

// A copy, since the program must go on seeing the same group after the recording has ended.
channel::GroupAlias alias;
// The program has made itself a leader, as a shell does, and counts on its pid being its group's id.
bool is_given_alias;

// The pid means something else in another pid namespace and once the program is gone. And by a system call of
// its own, the program may really have joined the bridge's group.
bool alias_holds() {
    return sys(SYS_getpgid, alias.bridge) == alias.program &&
           sys(SYS_getpgid, alias.program) != alias.program;
}

int real_id(int group) { return group == alias.program && alias_holds() ? alias.job : group; }

int shown_id(int group) {
    return group == alias.job && is_given_alias && alias_holds() ? alias.program : group;
}

// `sign` is -1 where a negative number means a group.
void make_real(uint64_t& argument, int sign = 1) {
    if (static_cast<int>(argument) == sign * alias.program) argument = int64_t{sign} * real_id(alias.program);
}

// The functions below run in place of the C library's, whose code continues at `original`, after the hook.
// The call's own arguments start at number `kFirst`.
constexpr unsigned kOriginal = 5;
using Original = long (*)(long, ...);

long get_group(long a, long b, long, long, long, Original original) {
    const long result = original(a, b);
    return static_cast<int>(result) > 0 ? shown_id(static_cast<int>(result)) : result;
}

template <unsigned kFirst>
long get_foreground(long a, long b, long c, long d, long, Original original) {
    const long result = original(a, b, c, d);
    int* group = reinterpret_cast<int*>(kFirst == 0 ? c : d);
    if (static_cast<int>(result) == 0) *group = shown_id(*group);
    return result;
}

template <typename Function>
void run_instead(SavedRegisters& registers, Function* function) {
    registers.argument(kOriginal) = registers.stub_address;
    registers.go_to(function);
}

void before_set_group(int process, uint64_t& group) {
    int wanted = static_cast<int>(group);
    if (wanted == 0) wanted = process != 0 ? process : static_cast<int>(sys(SYS_getpid));
    if (real_id(wanted) == wanted) return;
    group = alias.job;
    is_given_alias |= sys(SYS_getpid) == alias.program && (process == 0 || process == alias.program);
}

// A program that is told that it leads no group may start a session. The kernel refuses that while a group
// has the program's id, so the bridge must leave it.
void before_set_session() {
    constexpr int kMostPauses = 100'000;
    if (is_given_alias || sys(SYS_getpid) != alias.program || !alias_holds() ||
        sys(SYS_tgkill, alias.bridge, alias.bridge, SIGURG) != 0)
        return;
    for (int pauses = 0; pauses < kMostPauses && alias_holds(); pauses++) pause_briefly();
}

void before_ioctl(SavedRegisters& registers, unsigned first) {
    const auto request = static_cast<uint32_t>(registers.argument(first + 1));
    uint64_t& group = registers.argument(first + 2);
    if (request == TIOCGPGRP) run_instead(registers, first == 0 ? get_foreground<0> : get_foreground<1>);
    if (request == TIOCSPGRP && value_at<int>(group) == alias.program && alias_holds())
        group = reinterpret_cast<uintptr_t>(&alias.job);
}

Hook hook_by_number(uint64_t number) {
    constexpr struct {
        uint64_t number;
        Hook hook;
    } kCalls[] = {{SYS_getpgrp, Hook::kGetOwnGroup},
                  {SYS_getpgid, Hook::kGetGroup},
                  {SYS_setpgid, Hook::kSetGroup},
                  {SYS_setsid, Hook::kSetSession},
                  {SYS_kill, Hook::kKill},
                  {SYS_ioctl, Hook::kIoctl},
                  {SYS_getpriority, Hook::kGetPriority},
                  {SYS_setpriority, Hook::kSetPriority},
                  {SYS_wait4, Hook::kWait4},
                  {SYS_waitid, Hook::kWaitid}};
    for (const auto& call : kCalls)
        if (call.number == number) return call.hook;
    return Hook::kSyscall;
}

}  // namespace

void start_group_alias(const channel::GroupAlias& given) { alias = given; }

void translate_group(Hook hook, SavedRegisters& registers) {
    if (alias.program == 0) return;
    const unsigned first = hook == Hook::kSyscall ? 1 : 0;
    const auto leading = static_cast<int>(registers.argument(first));
    switch (hook == Hook::kSyscall ? hook_by_number(registers.argument(0)) : hook) {
        case Hook::kGetOwnGroup:
        case Hook::kGetGroup:
            run_instead(registers, get_group);
            return;
        case Hook::kSetGroup:
            before_set_group(leading, registers.argument(first + 1));
            return;
        case Hook::kSetSession:
            before_set_session();
            return;
        case Hook::kKill:
        case Hook::kWait4:
            make_real(registers.argument(first), -1);
            return;
        case Hook::kWaitid:
            if (leading == P_PGID) make_real(registers.argument(first + 1));
            return;
        case Hook::kGetPriority:
        case Hook::kSetPriority:
            if (leading == PRIO_PGRP) make_real(registers.argument(first + 1));
            return;
        case Hook::kIoctl:
            before_ioctl(registers, first);
            return;
        default:
            return;
    }
}

}  // namespace luge::runtime
