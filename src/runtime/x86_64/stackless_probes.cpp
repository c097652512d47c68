#include "runtime/x86_64/stackless_probes.h"

#include "runtime/bytes.h"
#include "runtime/listeners.h"
#include "runtime/loader.h"
#include "runtime/x86_64/machine.h"
#include "runtime/x86_64/opcodes.h"
#include "runtime/x86_64/routine_frames.h"
#include "runtime/x86_64/stub_code.h"

namespace luge::runtime {

namespace {

using channel::Probe;

constexpr uintptr_t kWord = sizeof(uintptr_t);
constexpr uintptr_t kRedZone = sizeof(SavedRegisters::red_zone);
constexpr auto kEnter = static_cast<unsigned>(Probe::kEnter);

void resume_at(ucontext_t& context, uintptr_t address, uintptr_t stack) {
    context.uc_mcontext.gregs[REG_RIP] = static_cast<greg_t>(address);
    context.uc_mcontext.gregs[REG_RSP] = static_cast<greg_t>(stack);
}

struct ProbeCall {
    uintptr_t return_address;  // in the stub
    uintptr_t stack;           // the program's
    uint64_t payload;
};

// Does what probes.S does with a kind that it has pushed.
void run_slow_path(ucontext_t& context, const ProbeCall& call, uint64_t kind) {
    constexpr int kArguments[] = {REG_RDI, REG_RSI, REG_RDX, REG_RCX, REG_R8, REG_R9};
    greg_t* registers = context.uc_mcontext.gregs;
    SavedRegisters saved;
    saved.stand_in_for(call.stack);
    saved.kind = kind;
    saved.stub_address = call.return_address;
    saved.payload = call.payload;
    saved.rax = registers[REG_RAX];
    saved.r10 = registers[REG_R10];
    for (unsigned index = 0; index < 6; index++) saved.argument(index) = registers[kArguments[index]];
    asm volatile("fxrstor64 %0" : : "m"(*context.uc_mcontext.fpregs));  // for real_argument()

    luge_on_slow_probe(saved);
    if (kind == channel::kChooseRoutine) {
        saved.kind = kEnter;
        luge_on_slow_probe(saved);
    }
    for (unsigned index = 0; index < 6; index++)
        registers[kArguments[index]] = static_cast<greg_t>(saved.argument(index));
    registers[REG_RAX] = static_cast<greg_t>(saved.rax);
    registers[REG_R10] = static_cast<greg_t>(saved.r10);
    resume_at(context, saved.stub_address, call.stack);
}

bool is_timed_library_call(const Module& module, uintptr_t stack) {
    const channel::Image& image = *module.image;
    return (listeners_of(LUGE_KIND_LIBRARY) & 1) != 0 &&
           read<uintptr_t>(stack) - module.bias - image.low_address >= image.high_address - image.low_address;
}

// The kind that a routine pushes for the slow path.
unsigned kind_of(unsigned routine) {
    if (routine == channel::kOutsideEnterRoutine || routine == channel::kRootEnterRoutine) return kEnter;
    return routine == channel::kContendedRoutine ? channel::kCaptureRoutine : routine;
}

// Does what the routine does. A gate only saves time, so it is passed by.
bool run_routine(ucontext_t& context, const StubAddress& where, const ProbeCall& call) {
    const unsigned routine = routine_called_before(where, call.return_address);
    if (routine == kNoRoutine) return false;
    const bool is_outside = routine == channel::kOutsideEnterRoutine;
    if (read<uintptr_t>(where.stubs + routine * kWord) == luge_idle_routines[0] ||
        (is_outside && !is_timed_library_call(*where.module, call.stack)))
        resume_at(context, call.return_address, call.stack);
    else
        run_slow_path(context, call, kind_of(routine));
    return true;
}

bool pass_in_routine(ucontext_t& context) {
    greg_t* registers = context.uc_mcontext.gregs;
    const uintptr_t address = registers[REG_RIP];
    const RoutineFrame frame = frame_of_routine(address);
    if (frame.routine == 0) return false;
    const uintptr_t top = registers[REG_RSP] + frame.stack_pointer;
    const StubAddress where = find_in_stubs(read<uintptr_t>(top - kWord));
    if (!where || routine_called_before(where, read<uintptr_t>(top - kWord)) == kNoRoutine) return false;
    if (frame.rcx != 0) registers[REG_RCX] = read<greg_t>(top - frame.rcx);
    if (frame.rbx != 0) registers[REG_RBX] = read<greg_t>(top - frame.rbx);
    const ProbeCall call{read<uintptr_t>(top - kWord), top + kWord + kRedZone, read<uint64_t>(top)};
    // The slow path follows the hook's routine. Its kind tells whether the record has been written.
    if (frame.routine != luge_fast_routines[static_cast<unsigned>(Probe::kHook)] || address == frame.routine)
        return run_routine(context, where, call);
    run_slow_path(context, call, read<uint64_t>(top - 2 * kWord));
    return true;
}

// What the `push` at that address pushes. The processor has read it before it faulted on the stack.
bool find_pushed(const greg_t* registers, uintptr_t code, uint64_t& value) {
    constexpr int kByNumber[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                 REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    if (read<uint8_t>(code) == kPushValue) {
        value = static_cast<int64_t>(read<int32_t>(code + 1));
        return true;
    }
    const unsigned rex = (read<uint8_t>(code) & 0xf0) == 0x40 ? read<uint8_t>(code++) : 0;
    if (read<uint8_t>(code++) != 0xff) return false;
    const unsigned mode = read<uint8_t>(code) >> 6;
    unsigned base = read<uint8_t>(code++) & 7;
    const bool has_index = mode != 3 && base == 4;
    value = 0;
    if (has_index) {
        const unsigned scaled = read<uint8_t>(code++);
        const int index = kByNumber[(scaled >> 3 & 7) | (rex & 2) << 2];
        if (index != REG_RSP) value = static_cast<uint64_t>(registers[index]) << (scaled >> 6);
        base = scaled & 7;
    }
    if (mode == 0 && base == 5)
        value += read<int32_t>(code) + (has_index ? 0 : code + 4);
    else
        value += registers[kByNumber[base | (rex & 1) << 3]];
    if (mode == 1) value += read<int8_t>(code);
    if (mode == 2) value += read<int32_t>(code);
    if (mode != 3) value = read<uint64_t>(value);
    return true;
}

bool pass_push_of_payload(ucontext_t& context, const StubAddress& where) {
    const greg_t* registers = context.uc_mcontext.gregs;
    if (where.row + 1 == where.rows().end()) return false;
    uintptr_t next = where.start_of(where.row[1]);
    if (read<uint8_t>(next) == kShortJump) next += 2 + read<int8_t>(next + 1);
    ProbeCall call{next + kRoutineCallSize, registers[REG_RSP] + kRedZone, 0};
    return routine_called_before(where, call.return_address) != kNoRoutine &&
           find_pushed(registers, registers[REG_RIP], call.payload) && run_routine(context, where, call);
}

// See patch/x86_64/exit_filter.cpp. Both of the filter's branches start with a one-byte `pop`, which is left
// out as well.
bool pass_exit_filter(ucontext_t& context) {
    constexpr uint8_t kStart[] = {0x51, 0x64, 0x48, 0x8b, 0x0c, 0x25};  // push %rcx; mov %fs:CHOSEN, %rcx
    constexpr uintptr_t kSize = 23;                                     // up to the end of its `jrcxz`
    const uintptr_t code = context.uc_mcontext.gregs[REG_RIP];
    const uintptr_t stack = context.uc_mcontext.gregs[REG_RSP];
    if (!equal_bytes(reinterpret_cast<const void*>(code), kStart, sizeof kStart) ||
        read<uint8_t>(code + kSize - 2) != kJumpIfRcxIsZero)
        return false;
    const bool is_chosen =
        read<uintptr_t>(thread_pointer() + read<int32_t>(code + sizeof kStart)) == stack + kRedZone;
    resume_at(context, code + kSize + (is_chosen ? read<int8_t>(code + kSize - 1) : 0) + 1, stack);
    return true;
}

// The call is chosen, as if the thread had no counters. The stub code for that lies just before the counting
// code.
bool pass_counting(ucontext_t& context, const StubAddress& where) {
    for (const auto* row = where.row; row >= where.rows().begin() && row->address == where.row->address;
         row--) {
        const uintptr_t end = where.start_of(*row);
        if (routine_called_before(where, end) != channel::kChooseRoutine) continue;
        const int64_t counter = read<int32_t>(end - kRoutineCallSize - sizeof(int32_t));
        const uintptr_t stack = context.uc_mcontext.gregs[REG_RSP] + where.row->stack_depth;
        return run_routine(context, where, {end, stack, static_cast<uint64_t>(-counter)});
    }
    return false;
}

}  // namespace

bool pass_routine_call(ucontext_t& context) {
    const uintptr_t address = context.uc_mcontext.gregs[REG_RIP];
    const uintptr_t stack = context.uc_mcontext.gregs[REG_RSP];
    const StubAddress where = find_in_stubs(address);
    return where && routine_called_before(where, address + kRoutineCallSize) != kNoRoutine &&
           run_routine(context, where,
                       {address + kRoutineCallSize, stack + kWord + kRedZone, read<uint64_t>(stack)});
}

bool pass_overflow(ucontext_t& context, uintptr_t fault_address) {
    constexpr uintptr_t kDeepestTouch = 4096;
    const uintptr_t address = context.uc_mcontext.gregs[REG_RIP];
    const uintptr_t stack = context.uc_mcontext.gregs[REG_RSP];
    const uintptr_t below = stack - 1 - fault_address;
    if (is_runtime_code(address)) return below < kDeepestTouch && pass_in_routine(context);
    if (below >= kWord) return false;
    if (const StubAddress where = find_in_stubs(address)) {
        return where.row->is_copy == 0 &&
               (pass_routine_call(context) || pass_exit_filter(context) ||
                pass_push_of_payload(context, where) || pass_counting(context, where));
    }
    // A patch site that has become a call of its stub, which drops the return address unread.
    const uintptr_t stub = stub_behind(address);
    if (stub != 0) resume_at(context, stub, stack - kWord);
    return stub != 0;
}

}  // namespace luge::runtime
