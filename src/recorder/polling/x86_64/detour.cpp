#include "recorder/polling/x86_64/detour.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "recorder/attach/x86_64/thread_state.h"

// The stack pointer is at a `Saved`. Each way back leaves rcx and r11 as `syscall` does.
asm(R"(
    .pushsection .rodata
    # Waits for a socket. Returns rbx when the time is up, or else goes back to make the program's call, r13.
luge_detour_poll:
    syscall
    test %rax, %rax
    js luge_detour_return
    jz 2f
    subq $2, 80(%rsp)
    mov %r13, %rax
    jmp luge_detour_return

luge_detour_wait:
    syscall
    jmp luge_detour_return

    # Waits for a descriptor, and then transfers.
luge_detour_await:
    syscall
    test %rax, %rax
    jle 2f
    mov 96(%rsp), %rdi
    mov 104(%rsp), %rsi
    mov 112(%rsp), %rdx
    mov 120(%rsp), %r10
    mov %r13, %rax

    # rbx is the sum so far, r12 the number of iovecs that are left, r13 the system call and r14 the next iovec.
luge_detour_transfer:
    syscall
    test %rax, %rax
    jle 2f
    add %rax, %rbx
    cmp %rax, %rdx
    jne 2f
1:  sub $1, %r12
    jb 2f
    mov (%r14), %rsi
    mov 8(%r14), %rdx
    add $16, %r14
    test %rdx, %rdx
    jz 1b
    mov %r13, %rax
    jmp luge_detour_transfer
2:  mov %rbx, %rax
luge_detour_return:
    pop %rbx
    pop %r12
    pop %r13
    pop %r14
    pop %rdi
    pop %rsi
    pop %rdx
    pop %r10
    pop %r8
    pop %r9
    pop %rcx
    mov (%rsp), %r11
    popfq
    lea 216(%rsp), %rsp
    jmp *%rcx

    # If the exec fails, the program starts after all, at rbx. It would take rdx for a function to call at exit.
luge_detour_exec:
    syscall
    xor %edx, %edx
    jmp *%rbx
luge_detour_end:
    .popsection
)");

extern "C" {
[[gnu::visibility("hidden")]] extern const char luge_detour_poll[], luge_detour_wait[], luge_detour_await[],
    luge_detour_transfer[], luge_detour_return[], luge_detour_exec[], luge_detour_end[];
}

namespace luge::recorder {
namespace {

constexpr uint64_t kSystemCallSize = 2;
constexpr uint64_t kRedZone = 128;
constexpr uint64_t kPageSize = 4096;

struct Saved {
    uint64_t rbx, r12, r13, r14, rdi, rsi, rdx, r10, r8, r9, rip, flags;
    std::array<uint64_t, 4> arguments;  // of a transfer that waits for its descriptor first
    // For a call with a time limit.
    int64_t deadline;
    timespec left;
    pollfd descriptor;
    std::array<uint64_t, 3> block;
};
static_assert(offsetof(Saved, rip) == 80 && offsetof(Saved, arguments) == 96 &&
              kRedZone + sizeof(Saved) == 96 + 216);

std::string_view code() { return {luge_detour_poll, luge_detour_end}; }

// From the start of the vDSO, which is the same in all processes. 0 if it has no room.
uint64_t code_offset() {
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
    if (header == nullptr) return 0;
    const uint64_t used = header->e_shoff + uint64_t{header->e_shnum} * header->e_shentsize;
    const uint64_t room = -used % kPageSize;
    return room >= code().size() ? used + room - code().size() : 0;
}

void set_call(user_regs_struct& r, const SystemCall& call) {
    r.rax = r.orig_rax = call.number;
    std::tie(r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9) = std::tuple_cat(call.arguments);
}

// That code, in the vDSO of a thread's process.
class Detour {
public:
    explicit Detour(int tid)
        : tid_(tid),
          folder_(fmt::format("/proc/{}", tid)),
          memory_(open((folder_ / "mem").c_str(), O_RDWR | O_CLOEXEC)) {
        const uint64_t vdso = auxiliary_value(folder_, AT_SYSINFO_EHDR);
        start_ = vdso != 0 && code_offset() != 0 ? vdso + code_offset() : 0;
    }

    bool install() const {
        std::string present(code().size(), '\0');
        if (start_ == 0 || memory_.read_at(start_, present) != present.size()) return false;
        const bool is_unused = present.find_first_not_of('\0') == std::string::npos;
        return present == code() || (is_unused && write(start_, code()));
    }

    uint64_t address_of(const char* label) const { return start_ + (label - code().data()); }
    bool is_in_call_at(const char* label, const user_regs_struct& registers) const {
        return start_ != 0 && registers.rip == address_of(label) + kSystemCallSize;
    }

    Saved saved_at(uint64_t address) const {
        Saved saved{};
        memory_.read_at(address, {reinterpret_cast<char*>(&saved), sizeof saved});
        return saved;
    }
    bool save_at(uint64_t address, const Saved& saved) const {
        return write(address, {reinterpret_cast<const char*>(&saved), sizeof saved});
    }

    // As if the stop had interrupted it there, so a signal's handler ends this call as it would the
    // program's.
    bool send_into_call(const char* label, user_regs_struct registers, const SystemCall& call) const {
        registers.rip = registers.rcx = address_of(label) + kSystemCallSize;
        set_call(registers, call);
        return restart_unless_handled(tid_, registers);
    }

private:
    bool write(uint64_t address, std::string_view bytes) const {
        return pwrite(memory_.descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(address)) ==
               std::ssize(bytes);
    }

    int tid_;
    std::filesystem::path folder_;
    File memory_;
    uint64_t start_;
};

// Moves the stack pointer to where the result belongs.
Saved set_aside(user_regs_struct& r) {
    r.rsp -= kRedZone + sizeof(Saved);
    return {r.rbx, r.r12, r.r13, r.r14, r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9, r.rip, r.eflags};
}

// The program's own arguments must stay as they are, so the call gets copies.
void set_deadline(int64_t deadline, const TimeLimit& limit, uint64_t address, Saved& saved,
                  SystemCall& call) {
    const uint64_t left = address + offsetof(Saved, left);
    saved.deadline = deadline;
    if (limit.block) saved.block = {(*limit.block)[0], (*limit.block)[1], left};
    if (limit.argument) {
        call.arguments.at(*limit.argument) = limit.block ? address + offsetof(Saved, block) : left;
    } else {
        saved.descriptor = {static_cast<int>(call.arguments[0]), limit.events};
        call = {SYS_ppoll, {address + offsetof(Saved, descriptor), 1, left}};
    }
}

bool go_on(const Detour& detour, const char* label, const user_regs_struct& registers, SystemCall call,
           Saved saved) {
    const int64_t left = std::max<int64_t>(saved.deadline - monotonic_now(), 0);
    saved.left = {left / 1'000'000'000, left % 1'000'000'000};
    if (takes_milliseconds(call.number)) call.arguments[3] = (left + 999'999) / 1'000'000;
    return detour.save_at(registers.rsp, saved) && detour.send_into_call(label, registers, call);
}

}  // namespace

bool complete_transfer(int tid, const user_regs_struct& registers, Remainder rest,
                       const std::optional<TimeLimit>& limit, std::optional<int64_t> since) {
    const Detour detour(tid);
    if (!detour.install()) return false;
    user_regs_struct r = registers;
    const bool is_cut_again = detour.is_in_call_at(luge_detour_transfer, r);
    Saved saved = is_cut_again ? detour.saved_at(r.rsp) : set_aside(r);
    r.rbx = r.rax + (is_cut_again ? r.rbx : 0);
    if (!is_cut_again) {
        r.r12 = rest.vector_count;
        r.r13 = rest.call.number;
        r.r14 = rest.vectors;
        if (limit && limit->argument && since)
            set_deadline(*since + limit->ns, *limit, r.rsp, saved, rest.call);
    }
    // A call that has moved nothing yet would outlast a handler with SA_RESTART, which ends the program's.
    const short events = events_awaited_by(rest.call.number);
    if (!since || events == 0) return go_on(detour, luge_detour_transfer, r, rest.call, saved);
    std::copy_n(rest.call.arguments.begin(), saved.arguments.size(), saved.arguments.begin());
    saved.descriptor = {static_cast<int>(rest.call.arguments[0]), events};
    if (limit) saved.deadline = *since + limit->ns;
    return go_on(detour, luge_detour_await, r,
                 {SYS_ppoll,
                  {r.rsp + offsetof(Saved, descriptor), 1, limit ? r.rsp + offsetof(Saved, left) : 0, 0,
                   rest.call.arguments[4], rest.call.arguments[5]}},
                 saved);
}

bool complete_wait(int tid, const user_regs_struct& registers, const TimeLimit& limit, int64_t since) {
    const Detour detour(tid);
    if (!detour.install()) return false;
    user_regs_struct r = registers;
    SystemCall call = call_in(r);
    Saved saved = set_aside(r);
    r.rbx = -limit.error;
    r.r13 = call.number;
    set_deadline(since + limit.ns, limit, r.rsp, saved, call);
    return go_on(detour, limit.argument ? luge_detour_wait : luge_detour_poll, r, call, saved);
}

bool resume_detour(int tid, const user_regs_struct& registers) {
    // This spares most stops a look at the process.
    if (code_offset() == 0 || (registers.rip - code_offset()) % kPageSize >= code().size()) return false;
    const Detour detour(tid);
    for (const char* label : {luge_detour_poll, luge_detour_wait, luge_detour_await, luge_detour_transfer}) {
        if (detour.is_in_call_at(label, registers))
            return go_on(detour, label, registers, call_in(registers), detour.saved_at(registers.rsp));
    }
    return false;
}

bool repeat_exec(int tid, const user_regs_struct& registers, uint64_t path_address) {
    const Detour detour(tid);
    // The stack starts with argc, the arguments, a null pointer and the environment.
    uint64_t argc = 0;
    if (!detour.install() ||
        read_memory(tid, registers.rsp, {reinterpret_cast<char*>(&argc), sizeof argc}) == 0)
        return false;
    const uint64_t arguments = registers.rsp + sizeof argc;
    user_regs_struct r = registers;
    r.rbx = std::exchange(r.rip, detour.address_of(luge_detour_exec));
    set_call(r, {SYS_execve, {path_address, arguments, arguments + (argc + 1) * sizeof argc}});
    r.orig_rax = -1;  // no call for the kernel to restart
    return ptrace(PTRACE_SETREGS, tid, 0, &r) == 0;
}

bool is_in_detour(uint64_t address, const std::vector<Region>& regions) {
    const Region* region = region_at(regions, address);
    return region != nullptr && region->path == "[vdso]" && code_offset() != 0 &&
           address - region->start - code_offset() <=
               static_cast<uint64_t>(luge_detour_return - code().data());
}

size_t leave_detour(binary::FrameRegisters& registers, std::string_view stack) {
    constexpr size_t kRbx = 3, kR12 = 12, kR13 = 13, kR14 = 14;
    if (stack.size() < kRedZone + sizeof(Saved)) return 0;
    Saved saved{};
    std::memcpy(&saved, stack.data(), sizeof saved);
    auto& values = registers.values;
    std::tie(values[kRbx], values[kR12], values[kR13], values[kR14],
             values[binary::FrameRegisters::kAddress]) =
        std::tie(saved.rbx, saved.r12, saved.r13, saved.r14, saved.rip);
    values[binary::FrameRegisters::kStackPointer] += kRedZone + sizeof saved;
    return kRedZone + sizeof saved;
}

void hide_detour(StackSample& sample) {
    if (is_in_detour(sample.registers.values[binary::FrameRegisters::kAddress], *sample.regions))
        sample.stack.erase(0, leave_detour(sample.registers, sample.stack));
}

}  // namespace luge::recorder
