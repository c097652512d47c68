#include "recorder/ptrace/x86_64/thread_state.h"

#include <linux/rseq.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

#include "recorder/ptrace/x86_64/detour.h"

namespace luge::recorder {
namespace {

using channel::Restart;

// What the kernel has in the result's register until it knows whether a handler runs.
enum KernelResult : long {
    kRestartIfAllowed = -512,
    kRestart = -513,
    kRestartUnlessHandled = -514,
    kResume = -516
};

constexpr uint64_t kSystemCallSize = 2;
constexpr uint64_t kMostOfOwnStack = 64 << 20;
constexpr uint64_t kMostOfOtherStack = 256 << 10;
constexpr uint64_t kUserCodeSegment = 0x33;
constexpr uint64_t kLargestSignalFrame = 1024;  // without the vector registers

void leave_restartable_sequence(ThreadState& thread, const LiveProcess& process) {
    __ptrace_rseq_configuration configuration{};
    if (ptrace(PTRACE_GET_RSEQ_CONFIGURATION, thread.tid, sizeof configuration, &configuration) <= 0 ||
        configuration.rseq_abi_pointer == 0)
        return;
    const auto sequence = process.read<rseq_cs>(
        process.read<uint64_t>(configuration.rseq_abi_pointer + offsetof(rseq, rseq_cs)));
    if (thread.registers.rip - sequence.start_ip < sequence.post_commit_offset)
        thread.registers.rip = sequence.abort_ip;
}

std::string read_stack(uint64_t pointer, const ThreadState& thread, const LiveProcess& process,
                       const std::vector<Region>& regions) {
    const Region* region = region_at(regions, pointer);
    if (region == nullptr) return {};
    const uint64_t own = thread.registers.fs_base;
    const uint64_t end = region->contains(own) && own > pointer ? own : region->end;
    return process.read_bytes(
        pointer,
        std::min(end - pointer, thread.is_on_own_stack(*region) ? kMostOfOwnStack : kMostOfOtherStack));
}

uint64_t saved_register(const binary::StackCopy& memory, uint64_t rip_slot, int number) {
    return memory.word_at(rip_slot + (number - REG_RIP) * 8L).value_or(0);
}

// Whether the slot holds the instruction pointer of a context that a signal or a rendezvous has saved, to
// judge by the words after it.
bool is_saved_context(const binary::StackCopy& memory, uint64_t slot) {
    return (saved_register(memory, slot, REG_CSGSFS) & 0xffff) == kUserCodeSegment &&
           saved_register(memory, slot, NGREG) - slot <= kLargestSignalFrame;
}

uint64_t stack_limit_of(int pid) {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    prlimit(pid, RLIMIT_STACK, nullptr, &limit);
    return limit.rlim_cur;
}

// The low end of the thread's own stack, or 0. Stacks without guards may lie side by side in one mapping.
// glibc keeps a thread's descriptor at the top of its stack, and somewhere in that the stack's address and
// size.
uint64_t bottom_of_own_stack(const ThreadState& thread, const LiveProcess& process) {
    constexpr uint64_t kLeastDescriptor = 2048, kMostAboveDescriptor = 8192;
    const uint64_t own = thread.registers.fs_base;
    const auto words = process.read<std::array<uint64_t, 288>>(own);
    for (size_t index = 0; index + 1 < words.size(); index++) {
        const uint64_t bottom = words[index], top = bottom + words[index + 1];
        if (bottom != 0 && bottom <= thread.registers.rsp && thread.registers.rsp < own &&
            words[index + 1] < bottom && top >= own + kLeastDescriptor && top <= own + kMostAboveDescriptor)
            return bottom;
    }
    return 0;
}

}  // namespace

bool restart_unless_handled(int tid, user_regs_struct registers) {
    registers.rax = kRestartUnlessHandled;
    return ptrace(PTRACE_SETREGS, tid, 0, &registers) == 0;
}

SystemCall call_in(const user_regs_struct& r) {
    return {static_cast<long>(r.orig_rax), {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}};
}

ThreadState ThreadState::of_stopped(int tid, const LiveProcess& process, const std::vector<Region>& regions) {
    ThreadState thread{.tid = tid};
    ptrace(PTRACE_GETREGS, tid, 0, &thread.registers);
    ptrace(PTRACE_GETSIGMASK, tid, sizeof thread.signal_mask, &thread.signal_mask);
    leave_restartable_sequence(thread, process);
    thread.stack = read_stack(thread.registers.rsp, thread, process, regions);
    thread.is_in_detour = recorder::is_in_detour(tid, thread.registers.rip);
    return thread;
}

Restart ThreadState::restart() const {
    if (system_call() < 0) return Restart::kNoCall;
    switch (static_cast<long>(registers.rax)) {
        case kRestart:
            return Restart::kAlways;
        case kRestartIfAllowed:
            return Restart::kIfHandlerAllows;
        case kRestartUnlessHandled:
        case kResume:
            return Restart::kUnlessHandled;
        default:
            return Restart::kNoCall;
    }
}

bool ThreadState::was_blocked() const {
    return restart() != Restart::kNoCall ||
           (system_call() >= 0 && static_cast<long>(registers.rax) == -EINTR);
}

user_regs_struct ThreadState::resumed() const {
    user_regs_struct result = registers;
    if (restart() != Restart::kNoCall) {
        result.rip -= kSystemCallSize;
        result.rax = static_cast<long>(registers.rax) == kResume ? SYS_restart_syscall : registers.orig_rax;
    }
    result.orig_rax = -1;
    return result;
}

uint64_t ThreadState::mask_of_call(const LiveProcess& process) const {
    uint64_t mask = 0;
    if (system_call() == SYS_rt_sigsuspend) mask = registers.rdi;
    if (system_call() == SYS_ppoll) mask = registers.r10;
    if (system_call() == SYS_epoll_pwait || system_call() == SYS_epoll_pwait2) mask = registers.r8;
    if (system_call() == SYS_pselect6 && registers.r9 != 0) mask = process.read<uint64_t>(registers.r9);
    return mask != 0 ? process.read<uint64_t>(mask) : signal_mask;
}

bool ThreadState::has_room(const LiveProcess& process, const std::vector<Region>& regions,
                           uint64_t bytes) const {
    const Region* region = region_at(regions, registers.rsp);
    if (region == nullptr) return false;
    if (region->path == "[stack]")
        return region->end - registers.rsp + bytes <= stack_limit_of(process.pid());
    // A guard that was made by MADV_GUARD_INSTALL shows in no list of mappings, but it cannot be read.
    return registers.rsp - std::max(region->start, bottom_of_own_stack(*this, process)) >= bytes &&
           process.read_bytes(registers.rsp - bytes, bytes).size() == bytes;
}

bool ThreadState::is_on_own_stack(const Region& region) const {
    return region.path == "[stack]" || (region.contains(registers.fs_base) && region.path.empty());
}

binary::FrameRegisters ThreadState::frame() const {
    const user_regs_struct& r = registers;
    binary::FrameRegisters frame{{r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10,
                                  r.r11, r.r12, r.r13, r.r14, r.r15, r.rip}};
    if (is_in_detour) leave_detour(frame, stack);
    return frame;
}

binary::StackCopy ThreadState::stack_copy() const {
    return {registers.rsp, {reinterpret_cast<const uint8_t*>(stack.data()), stack.size()}};
}

void copy_registers(const user_regs_struct& from, gregset_t& to) {
    const std::array in_order = {from.r8,
                                 from.r9,
                                 from.r10,
                                 from.r11,
                                 from.r12,
                                 from.r13,
                                 from.r14,
                                 from.r15,
                                 from.rdi,
                                 from.rsi,
                                 from.rbp,
                                 from.rbx,
                                 from.rdx,
                                 from.rax,
                                 from.rcx,
                                 from.rsp,
                                 from.rip,
                                 from.eflags,
                                 from.cs | from.ss << 48};
    static_assert(in_order.size() == REG_CSGSFS + 1);
    std::ranges::copy(in_order, to);
}

// A thread's descriptor starts with its own address.
uint64_t bottom_of_stack_below(const LiveProcess& process, uint64_t end) {
    constexpr uint64_t kPageSize = 4096, kAlignment = 64;
    const auto words = process.read<std::array<uint64_t, kPageSize / sizeof(uint64_t)>>(end - kPageSize);
    for (uint64_t offset = 0; offset < kPageSize; offset += kAlignment) {
        const uint64_t address = end - kPageSize + offset;
        if (words[offset / sizeof(uint64_t)] == address)
            return bottom_of_own_stack({.registers = {.rsp = address - 1, .fs_base = address}}, process);
    }
    return 0;
}

std::vector<uint64_t> copied_contexts(const binary::StackCopy& memory) {
    constexpr uint64_t kSegments = kUserCodeSegment | uint64_t{0x2b} << 48;
    constexpr uint64_t kFlagsAlwaysSet = 0x202, kFlagsNeverSet = ~uint64_t{0x3f7fd7};
    constexpr size_t kToSegments = (REG_CSGSFS - REG_RIP) * sizeof(greg_t);
    std::vector<uint64_t> slots;
    for (size_t offset = kToSegments; offset + sizeof(greg_t) <= memory.bytes.size();
         offset += sizeof(greg_t)) {
        if (std::memcmp(&memory.bytes[offset], &kSegments, sizeof kSegments) != 0) continue;
        const uint64_t slot = memory.address + offset - kToSegments;
        if ((saved_register(memory, slot, REG_EFL) & (kFlagsAlwaysSet | kFlagsNeverSet)) == kFlagsAlwaysSet)
            slots.push_back(slot);
    }
    return slots;
}

bool is_of_rendezvous(const LiveProcess& process, uint64_t slot) {
    const uint64_t start = slot - REG_RIP * sizeof(greg_t);
    return process.read<channel::SavedContext>(start).end == start + sizeof(channel::SavedContext);
}

bool was_on_alternate_stack(const LiveProcess& process, uint64_t slot) {
    constexpr int kAutodisarm = INT_MIN;  // SS_AUTODISARM, which is for handlers that switch stacks
    const auto stack = process.read<stack_t>(slot - REG_RIP * sizeof(greg_t) - sizeof(stack_t));
    return slot - reinterpret_cast<uint64_t>(stack.ss_sp) < stack.ss_size &&
           (stack.ss_flags & kAutodisarm) == 0;
}

std::vector<uint64_t> saved_contexts(const ThreadState& thread, const LiveProcess& process,
                                     const std::vector<Region>& regions) {
    constexpr size_t kMostStacks = 4;
    std::vector<uint64_t> contexts;
    std::vector<std::pair<uint64_t, std::string>> stacks = {{thread.registers.rsp, thread.stack}};
    stacks.reserve(kMostStacks);
    for (size_t index = 0; index < stacks.size(); index++) {
        const auto& [start, bytes] = stacks[index];
        const binary::StackCopy stack{start, {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}};
        for (uint64_t slot = (start + 7) / 8 * 8; slot < start + bytes.size(); slot += 8) {
            if (!is_saved_context(stack, slot)) continue;
            contexts.push_back(slot);
            // A handler on an alternate stack may have interrupted another.
            const uint64_t before = saved_register(stack, slot, REG_RSP);
            if (stacks.size() < kMostStacks && std::ranges::none_of(stacks, [&](const auto& known) {
                    return before - known.first < known.second.size();
                }))
                stacks.emplace_back(before, read_stack(before, thread, process, regions));
        }
    }
    return contexts;
}

}  // namespace luge::recorder
