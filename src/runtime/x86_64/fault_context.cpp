// Stubs change no live register before an instruction that can fault. So the plan's unwind rows tell all that
// differs from the untraced program: the address and the stack pointer.
#include "runtime/x86_64/fault_context.h"

#include "runtime/bytes.h"
#include "runtime/loader.h"
#include "runtime/safe_read.h"
#include "runtime/x86_64/stackless_probes.h"
#include "runtime/x86_64/stub_code.h"

namespace luge::runtime {
namespace {

// What present_fault() leaves for resume_fault(). It lies in the reserved words of the context, which the
// kernel neither writes nor reads.
struct Note {
    uint64_t mark;
    uintptr_t restorer;
    uintptr_t stub_address;  // 0 if the thread was not in a stub
    uintptr_t address;       // `address` and `stack` are as the handler got them
    uintptr_t stack;
};
static_assert(sizeof(Note) <= sizeof(mcontext_t::__reserved1));

constexpr greg_t kTrapFlag = 0x100;
constexpr uint64_t kMark = 0x746c'7561'6665'676c;

Note note_in(const ucontext_t& context) { return load<Note>(context.uc_mcontext.__reserved1); }

// With the trap flag set, the program is to stop once before each of its own instructions.
bool absorb_step(ucontext_t& context) {
    if ((context.uc_mcontext.gregs[REG_EFL] & kTrapFlag) == 0) return false;  // its last step
    while (pass_routine_call(context)) continue;
    const uintptr_t address = context.uc_mcontext.gregs[REG_RIP];
    if (const StubAddress where = find_in_stubs(address))
        return where.row->is_copy == 0 || where.start_of(*where.row) != address;
    return is_runtime_code(address) || stub_behind(address);
}

// A handler may have made the thread call a function that returns to the fault, or to just behind it.
void redirect_return(const Note& note, uintptr_t stack, const StubAddress& fault) {
    const auto wanted = value_at<uintptr_t>(stack);
    if (wanted - note.address > kLongestInstruction) return;
    const bool follows_probe =
        wanted == note.address && fault && routine_called_before(fault, note.stub_address) != kNoRoutine;
    const uintptr_t copy = follows_probe ? note.stub_address : address_to_resume_at(wanted);
    if (const StubAddress where = find_in_stubs(copy); where && where.original() == wanted)
        store(reinterpret_cast<void*>(stack), copy);
}

}  // namespace

// For a signal that was sent, the context still tells of the thread's last fault. That is harmless: such a
// handler does not look at the context, and the fault's address is compared with the stack pointer.
void infer_info(int signal, siginfo_t& info, const ucontext_t& context) {
    const greg_t* registers = context.uc_mcontext.gregs;
    info.si_signo = signal;
    info.si_code =
        signal == SIGTRAP && (registers[REG_EFL] & kTrapFlag) != 0 ? int{TRAP_TRACE} : int{SI_KERNEL};
    info.si_addr = reinterpret_cast<void*>(registers[REG_CR2]);
}

bool absorb_fault(const siginfo_t& info, ucontext_t& context) {
    if (info.si_signo == SIGTRAP) return info.si_code == TRAP_TRACE && absorb_step(context);
    return (info.si_signo == SIGSEGV || info.si_signo == SIGBUS) && info.si_code > 0 &&
           pass_overflow(context, reinterpret_cast<uintptr_t>(info.si_addr));
}

void present_fault(siginfo_t& info, ucontext_t& context, uintptr_t restorer) {
    greg_t* registers = context.uc_mcontext.gregs;
    const uintptr_t address = registers[REG_RIP];
    // A signal that was sent can land where a stub has borrowed a register.
    const StubAddress where = info.si_code > 0 ? find_in_stubs(address) : StubAddress{};
    if (where) {
        registers[REG_RIP] = static_cast<greg_t>(where.original());
        registers[REG_RSP] += where.row->stack_depth;
        if (info.si_signo == SIGTRAP ? info.si_code == TRAP_TRACE
                                     : info.si_addr == reinterpret_cast<void*>(address))
            info.si_addr = reinterpret_cast<void*>(where.original());
    }
    store(context.uc_mcontext.__reserved1,
          Note{kMark, restorer, where ? address : 0, static_cast<uintptr_t>(registers[REG_RIP]),
               static_cast<uintptr_t>(registers[REG_RSP])});
}

bool is_presented(const ucontext_t& context) { return note_in(context).mark == kMark; }

uintptr_t resume_fault(ucontext_t& context) {
    const Note note = note_in(context);
    greg_t* registers = context.uc_mcontext.gregs;
    const uintptr_t address = registers[REG_RIP];
    const uintptr_t stack = registers[REG_RSP];
    if (address == note.address && note.stub_address == 0) return note.restorer;
    // Luge may have detached while the handler ran, and the stub be gone or another.
    StubAddress fault = find_in_stubs(note.stub_address);
    if (fault && fault.original() != note.address) fault = {};
    if (fault && address == note.address && (stack == note.stack || fault.row->stack_depth == 0)) {
        registers[REG_RIP] = static_cast<greg_t>(note.stub_address);
        registers[REG_RSP] -= fault.row->stack_depth;
        return note.restorer;
    }
    registers[REG_RIP] = static_cast<greg_t>(address_to_resume_at(address));
    if (stack != note.stack && module_with_code_at(note.address) != nullptr)
        redirect_return(note, stack, fault);
    return note.restorer;
}

}  // namespace luge::runtime
