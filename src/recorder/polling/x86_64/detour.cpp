#include "recorder/polling/x86_64/detour.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include <sys/syscall.h>
#include <cstring>

// In a completion, rbx is the sum so far, r12 the number of iovecs that are left, r13 the system call and r14
// the next iovec. The stack pointer is at a `Saved`. It leaves rcx and r11 as `syscall` does.
asm(R"(
    .pushsection .rodata
luge_detour_start:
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
    jmp luge_detour_start
2:  mov %rbx, %rax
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
    lea 128(%rsp), %rsp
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
[[gnu::visibility("hidden")]] extern const char luge_detour_start[], luge_detour_exec[], luge_detour_end[];
}

namespace luge::recorder {
namespace {

constexpr uint64_t kSystemCallSize = 2;
constexpr uint64_t kRedZone = 128;
constexpr uint64_t kPageSize = 4096;

struct Saved {
    uint64_t rbx, r12, r13, r14, rdi, rsi, rdx, r10, r8, r9, rip, flags;
};

std::string_view code() { return {luge_detour_start, luge_detour_end}; }

// From the start of the vDSO, which is the same in all processes. 0 if it has no room.
uint64_t code_offset() {
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
    if (header == nullptr) return 0;
    const uint64_t used = header->e_shoff + uint64_t{header->e_shnum} * header->e_shentsize;
    const uint64_t room = -used % kPageSize;
    return room >= code().size() ? used + room - code().size() : 0;
}

class Memory {
public:
    explicit Memory(int tid)
        : folder_(fmt::format("/proc/{}", tid)), file_(open((folder_ / "mem").c_str(), O_RDWR | O_CLOEXEC)) {}

    bool write(uint64_t address, std::string_view bytes) const {
        return pwrite(file_.descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(address)) ==
               std::ssize(bytes);
    }

    // Gives its address, or 0.
    uint64_t install_code() const {
        const uint64_t vdso = auxiliary_value(folder_, AT_SYSINFO_EHDR);
        if (vdso == 0 || code_offset() == 0) return 0;
        const uint64_t address = vdso + code_offset();
        std::string present(code().size(), '\0');
        if (file_.read_at(address, present) != present.size()) return 0;
        const bool is_unused = present.find_first_not_of('\0') == std::string::npos;
        return present == code() || (is_unused && write(address, code())) ? address : 0;
    }

private:
    std::filesystem::path folder_;
    File file_;
};

bool send_to(int tid, user_regs_struct registers, uint64_t address, const SystemCall& call) {
    registers.rip = address;
    registers.orig_rax = -1;  // no call for the kernel to restart
    registers.rax = call.number;
    std::tie(registers.rdi, registers.rsi, registers.rdx, registers.r10, registers.r8, registers.r9) =
        std::tuple_cat(call.arguments);
    return ptrace(PTRACE_SETREGS, tid, 0, &registers) == 0;
}

}  // namespace

bool complete_transfer(int tid, const user_regs_struct& registers, const Remainder& rest) {
    const Memory memory(tid);
    const uint64_t start = memory.install_code();
    if (start == 0) return false;
    user_regs_struct r = registers;
    if (r.rip == start + kSystemCallSize) {  // a completion that was cut in its turn
        r.rbx += r.rax;
        return send_to(tid, r, start, rest.call);
    }
    const Saved saved{r.rbx, r.r12, r.r13, r.r14, r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9, r.rip, r.eflags};
    r.rsp -= kRedZone + sizeof saved;
    r.rbx = r.rax;
    r.r12 = rest.vector_count;
    r.r13 = rest.call.number;
    r.r14 = rest.vectors;
    return memory.write(r.rsp, {reinterpret_cast<const char*>(&saved), sizeof saved}) &&
           send_to(tid, r, start, rest.call);
}

bool repeat_exec(int tid, const user_regs_struct& registers, uint64_t path_address) {
    const uint64_t start = Memory(tid).install_code();
    // The stack starts with argc, the arguments, a null pointer and the environment.
    uint64_t argc = 0;
    if (start == 0 || read_memory(tid, registers.rsp, {reinterpret_cast<char*>(&argc), sizeof argc}) == 0)
        return false;
    const uint64_t arguments = registers.rsp + sizeof argc;
    user_regs_struct r = registers;
    r.rbx = r.rip;
    return send_to(tid, r, start + (luge_detour_exec - luge_detour_start),
                   {SYS_execve, {path_address, arguments, arguments + (argc + 1) * sizeof argc}});
}

void hide_detour(StackSample& sample) {
    constexpr size_t kRbx = 3, kR12 = 12, kR13 = 13, kR14 = 14;
    auto& values = sample.registers.values;
    uint64_t& address = values[binary::FrameRegisters::kAddress];
    const Region* region = region_at(*sample.regions, address);
    if (region == nullptr || region->path != "[vdso]" || code_offset() == 0 ||
        address - region->start - code_offset() > kSystemCallSize ||
        sample.stack.size() < kRedZone + sizeof(Saved))
        return;
    Saved saved{};
    std::memcpy(&saved, sample.stack.data(), sizeof saved);
    address = saved.rip;
    std::tie(values[kRbx], values[kR12], values[kR13], values[kR14]) =
        std::tie(saved.rbx, saved.r12, saved.r13, saved.r14);
    values[binary::FrameRegisters::kStackPointer] += kRedZone + sizeof saved;
    sample.stack.erase(0, kRedZone + sizeof saved);
}

}  // namespace luge::recorder
