// Each distinct handler gets an entry point of its own, for good, and the kernel is given the entry point. So
// only the kernel knows which handler is current, and threads, vfork, SA_RESETHAND and exec need no care.
#include "runtime/fault_handlers.h"

#include "runtime/bytes.h"
#include "runtime/loader.h"
#include "runtime/safe_read.h"
#include "runtime/system.h"
#include "runtime/x86_64/fault_context.h"
#include "runtime/x86_64/fault_entry.h"

namespace luge::runtime {
namespace {

// A system call that a filter is going to trap is never displaced, so SIGSYS needs nothing.
constexpr int kFaults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};

// Before it blocks signals, the slow path touches the stack that it will need. As a rule that is only enough
// for an ordinary record, so that a nearly full stack will do. But a program with an alternate stack can
// survive an overflow, unless it comes while signals are blocked. For such a program the slow path touches
// this much more, which is enough for any probe.
constexpr intptr_t kStackMargin = 1408;

struct Handler {
    uint64_t address : 62;
    uint64_t wants_info : 1;
    uint64_t is_one_shot : 1;
};

// As rt_sigaction takes it.
struct KernelAction {
    uintptr_t handler;
    uint64_t flags;
    uintptr_t restorer;
    uint64_t mask;
};

std::atomic<uint64_t> handlers[LUGE_FAULT_ENTRIES];  // each a Handler, or 0

bool is_fault(uint64_t signal) {
    for (int fault : kFaults)
        if (static_cast<int>(signal) == fault) return true;
    return false;
}

uintptr_t entry_point(size_t index) {
    return reinterpret_cast<uintptr_t>(luge_fault_entries) + index * LUGE_FAULT_ENTRY_SIZE;
}

Handler handler_at(size_t index) { return __builtin_bit_cast(Handler, handlers[index].load()); }

// wrap() and unwrap() return whether they have changed the action. A handler for which no entry is left stays
// as it is.
bool wrap(KernelAction& action) {
    const Handler handler{action.handler, (action.flags & SA_SIGINFO) != 0,
                          (action.flags & SA_RESETHAND) != 0};
    if (action.handler <= reinterpret_cast<uintptr_t>(SIG_IGN) || handler.address != action.handler ||
        is_runtime_code(action.handler))
        return false;
    const auto wanted = __builtin_bit_cast(uint64_t, handler);
    for (size_t index = 0; index < LUGE_FAULT_ENTRIES; index++) {
        uint64_t found = 0;
        if (!handlers[index].compare_exchange_strong(found, wanted) && found != wanted) continue;
        action.handler = entry_point(index);
        if ((action.flags & SA_ONSTACK) != 0) luge_stack_margin.store(-kStackMargin);
        return true;
    }
    return false;
}

bool unwrap(KernelAction& action) {
    const size_t index = (action.handler - entry_point(0)) / LUGE_FAULT_ENTRY_SIZE;
    if (index >= LUGE_FAULT_ENTRIES) return false;
    action.handler = handler_at(index).address;
    return true;
}

void convert(struct sigaction& action, bool (*change)(KernelAction&)) {
    KernelAction changed{reinterpret_cast<uintptr_t>(action.sa_handler),
                         static_cast<uint32_t>(action.sa_flags)};
    change(changed);
    action.sa_handler = reinterpret_cast<sighandler_t>(changed.handler);
}

template <typename Change>
void change_action(int signal, Change change) {
    KernelAction action{};
    if (sys(SYS_rt_sigaction, signal, nullptr, &action, sizeof action.mask) == 0 && change(action))
        sys(SYS_rt_sigaction, signal, &action, nullptr, sizeof action.mask);
}

// set_action() and set_action_by_number() run in place of the C library's `sigaction` and `syscall`, whose
// code continues at `original`, after the hook.
int set_action(int signal, const struct sigaction* action, struct sigaction* old,
               decltype(&sigaction) original) {
    struct sigaction wrapped;
    if (action != nullptr) {
        copy_bytes(&wrapped, action, sizeof wrapped);
        convert(wrapped, wrap);
    }
    const int result = original(signal, action != nullptr ? &wrapped : nullptr, old);
    if (result == 0 && old != nullptr) convert(*old, unwrap);
    return result;
}

long set_action_by_number(long number, long signal, const KernelAction* action, KernelAction* old,
                          size_t mask_size, long (*original)(long, ...)) {
    KernelAction wrapped{};
    if (action != nullptr && is_readable(reinterpret_cast<uintptr_t>(action), sizeof *action)) {
        wrapped = *action;
        if (wrap(wrapped)) action = &wrapped;
    }
    const long result = original(number, signal, action, old, mask_size);
    if (result == 0 && old != nullptr) unwrap(*old);
    return result;
}

}  // namespace

std::atomic<intptr_t> luge_stack_margin;

void before_sigaction(SavedRegisters& registers) {
    if (!is_fault(registers.argument(0))) return;
    registers.argument(3) = registers.stub_address;
    registers.go_to(set_action);
}

void before_sigaction_by_number(SavedRegisters& registers) {
    if (!is_fault(registers.argument(1))) return;
    registers.argument(5) = registers.stub_address;
    registers.go_to(set_action_by_number);
}

// A fault's handler may leave by `setcontext` instead of returning.
void before_setcontext(SavedRegisters& registers) {
    auto* context = reinterpret_cast<ucontext_t*>(registers.argument(0));
    if (handlers[0].load(std::memory_order_relaxed) != 0 && is_presented(*context)) resume_fault(*context);
}

void wrap_fault_handlers() {
    for (int signal : kFaults) change_action(signal, wrap);
}

void unwrap_fault_handlers() {
    if (handlers[0].load() == 0) return;
    for (int signal : kFaults) change_action(signal, unwrap);
}

uintptr_t luge_before_fault(int signal, siginfo_t* info, ucontext_t* context, size_t index,
                            uintptr_t* return_address) {
    const Handler handler = handler_at(index);
    // Another handler may have learnt of the entry from the kernel, and be passing the signal on.
    if (!is_signal_frame(return_address, info, context) || is_runtime_code(*return_address))
        return handler.address;
    if (handler.wants_info == 0) infer_info(signal, *info, *context);
    if (!absorb_fault(*info, *context)) {
        present_fault(*info, *context, *return_address);
        *return_address = reinterpret_cast<uintptr_t>(luge_fault_return);
        return handler.address;
    }
    // The kernel has counted this as the handler's one shot.
    if (handler.is_one_shot != 0) {
        change_action(signal, [&](KernelAction& action) {
            if (action.handler != reinterpret_cast<uintptr_t>(SIG_DFL)) return false;
            action.handler = entry_point(index);
            return true;
        });
    }
    return 0;
}

uintptr_t luge_after_fault(ucontext_t* context) { return resume_fault(*context); }

}  // namespace luge::runtime
