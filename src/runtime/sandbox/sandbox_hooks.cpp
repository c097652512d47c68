#include "runtime/sandbox/sandbox_hooks.h"

#include <asm/prctl.h>
#include <linux/sched.h>
#include <sys/prctl.h>

#include "runtime/bytes.h"
#include "runtime/demotion.h"
#include "runtime/listeners.h"
#include "runtime/loader.h"
#include "runtime/locks.h"
#include "runtime/modules.h"
#include "runtime/ring.h"
#include "runtime/safe_read.h"
#include "runtime/sandbox/deferral.h"
#include "runtime/sandbox/fallback_clock.h"
#include "runtime/sandbox/filtered_calls.h"
#include "runtime/sandbox/foreign_threads.h"
#include "runtime/sandbox/lasting_children.h"

namespace luge::runtime {
namespace {

using Reach = Installation::Reach;

constexpr int kSetMdwe = 65;            // PR_SET_MDWE, of Linux 6.3
constexpr uintptr_t kMarkOfSharer = 8;  // like 0, it leads to no memory

// What the hook at a call's entry leaves for the hook at its exit. The exit's hook may not run if the result
// is 0.
struct Pending {
    uintptr_t stack;  // 0 if there is nothing to do
    Installation installation;
    uintptr_t foreign_pointer;
    bool has_foreign_pointer;
    bool pointer_outlasts_call;
    bool has_mark;  // for the child to inherit
    bool gives_descriptor;
};
constinit __thread Pending pending{};

ThreadSlot* launchers_slot() { return connection_at(0) != nullptr ? acquire_slot(launcher) : nullptr; }

// Returns the empty set if the call is going to fail.
Filters copy_filter(uintptr_t address) {
    if (address == 0) return 0;
    if (!can_tell_readable()) return kRefusesAll;
    const auto program = value_at<sock_fprog>(address);
    if (program.len == 0 || program.len > BPF_MAXINSNS ||
        !is_readable(reinterpret_cast<uintptr_t>(program.filter), program.len * sizeof(sock_filter)))
        return 0;
    const Locked locked(code_lock());
    return keep_filter(program.filter, program.len);
}

// Prepares a thread that is about to lose nearly all system calls. It cannot start another thread, so no
// buffer need be mapped in advance.
void prepare_for_no_calls() {
    const SignalsBlocked blocked;
    if (ThreadSlot* slot = launchers_slot()) prepare_ring_for(kRefusesAll, *slot);
    prepare_deferring();
}

// Makes the last changes to code before that is forbidden. Demotions are undone if the program may yet set a
// thread pointer, since counting code would fault on a foreign thread pointer.
void prepare_for_fixed_code(bool may_set_pointer) {
    const Locked locked(locks().control);
    if (!can_change_code()) return;
    relay_routines();
    if (may_set_pointer) suspend_demotions_for_good();
}

bool allow_writable_code(Filters filters) {
    auto protects = [&](int how) {
        return allow(filters, system_call(SYS_mprotect, &pending, kPageSize, how));
    };
    return protects(PROT_READ | PROT_WRITE | PROT_EXEC) && protects(PROT_READ | PROT_EXEC);
}

bool allow_setting_pointer(Filters filters) {
    constexpr uint64_t kAsThread = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                                   CLONE_SYSVSEM | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    auto clones = [&](uint64_t flags) {
        return allow(filters, system_call(SYS_clone, flags | CLONE_SETTLS));
    };
    return allow(filters, system_call(SYS_arch_prctl, ARCH_SET_FS, &pending)) ||
           allow(filters, system_call(SYS_clone3, &pending, sizeof(clone_args))) || clones(kAsThread) ||
           clones(CLONE_VM | CLONE_VFORK | SIGCHLD) || clones(SIGCHLD);
}

// `program` is the address of the filter's sock_fprog, and unused in strict mode.
void before_seccomp(uintptr_t stack, bool is_strict, uint64_t flags, uintptr_t program) {
    Installation installation{};
    {
        const SignalsBlocked blocked;
        installation.filter = is_strict ? kRefusesAll : copy_filter(program);
        if (installation.filter == 0) return;
        if (is_strict) {
            stop_using_cycle_counter();  // which strict mode turns off
            prepare_for_no_calls();
        } else {
            if (ThreadSlot* slot = launchers_slot()) prepare_ring_for(installation.filter, *slot);
            prepare_for(installation.filter);
        }
        // A thread that borrows its storage is also taken to have the filters of new threads.
        installation.reach = launcher.process != nullptr && in_vfork_child() ? Reach::kVforkChild
                             : is_strict && !is_borrowing()                  ? Reach::kThread
                             : (flags & SECCOMP_FILTER_FLAG_TSYNC) != 0      ? Reach::kProcess
                                                                             : Reach::kThreadAndOffspring;
        if (!is_strict && !allow_writable_code(installation.filter))
            prepare_for_fixed_code(installation.reach != Reach::kVforkChild &&
                                   allow_setting_pointer(installation.filter | own_filters()));
    }
    begin_installation(installation);
    pending = {.stack = stack,
               .installation = installation,
               .gives_descriptor = (flags & SECCOMP_FILTER_FLAG_NEW_LISTENER) != 0};
}

long succeed() { return 0; }

void before_forbidding_cycle_counter(SavedRegisters& registers) {
    const SignalsBlocked blocked;
    if (stop_using_cycle_counter()) return;
    registers.go_to(succeed);
    static constexpr char kGap[] =
        "the program's PR_SET_TSC was not applied: its sandbox forbids changing the probes, which read the "
        "counter";
    if (ThreadSlot* slot = launchers_slot())
        send(*slot, channel::MessageType::kGap, channel::GapReport{}, kGap, sizeof kGap - 1);
}

void before_dispatch(uint64_t mode, uintptr_t selector) {
    static constexpr uint8_t kAlways = SYSCALL_DISPATCH_FILTER_BLOCK;
    if (mode == PR_SYS_DISPATCH_OFF) return set_dispatch_selector(nullptr);
    if (mode != PR_SYS_DISPATCH_ON || (selector != 0 && !is_readable(selector, 1))) return;
    prepare_for_no_calls();
    set_dispatch_selector(selector != 0 ? reinterpret_cast<const uint8_t*>(selector) : &kAlways);
}

void before_prctl(SavedRegisters& registers, unsigned first) {
    const auto option = static_cast<int>(registers.argument(first));
    const uint64_t mode = registers.argument(first + 1);
    if (option == PR_SET_TSC && static_cast<uint32_t>(mode) == PR_TSC_SIGSEGV)
        before_forbidding_cycle_counter(registers);
    if (option == kSetMdwe && mode != 0) {
        const SignalsBlocked blocked;
        prepare_for_fixed_code(true);
    }
    if (option == PR_SET_SYSCALL_USER_DISPATCH) before_dispatch(mode, registers.argument(first + 4));
    if (option == PR_SET_SECCOMP && (mode == SECCOMP_MODE_STRICT || mode == SECCOMP_MODE_FILTER))
        before_seccomp(registers.stack(), mode == SECCOMP_MODE_STRICT, 0, registers.argument(first + 2));
}

void before_arch_prctl(uint64_t operation, uintptr_t pointer) {
    if (static_cast<int>(operation) == ARCH_SET_FS) before_setting_pointer(pointer);
}

void before_clone(uintptr_t stack, uint64_t flags, uint64_t& pointer) {
    pending = {.stack = stack};
    pending.pointer_outlasts_call = (flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM;
    pending.foreign_pointer = (flags & CLONE_SETTLS) != 0 ? pointer : programs_pointer();
    // Two threads that run at once with one storage would write into one ring.
    const bool is_shared = pending.foreign_pointer == programs_pointer();
    if (is_shared && !(pending.pointer_outlasts_call && can_borrow_storage())) return;
    const SignalsBlocked blocked;
    if (is_shared) remember_own_storage();
    const bool can_mark = is_shared && loader.has_fsgsbase && read_spare_register() == 0;
    const bool has_mark = is_shared && loader.has_fsgsbase && read_spare_register() == kMarkOfSharer;
    pending.has_foreign_pointer = add_foreign_pointer(
        pending.foreign_pointer, can_mark || has_mark ? Foreign::kToMarked : Foreign::kToAll);
    pending.has_mark = can_mark && pending.has_foreign_pointer;
    if (pending.has_mark) write_spare_register(kMarkOfSharer);
    // With probes that cannot be changed, the child's only chance is to go on with its parent's storage.
    if (!pending.has_foreign_pointer && !is_shared) pointer = thread_pointer();
}

// The C library calls its own `clone` in `pthread_create`, where there is no `clone3`. That thread pointer is
// not foreign.
bool is_from_c_library(const SavedRegisters& registers) {
    const link_map* library = find_c_library();
    return library != nullptr && registers.return_address() >= library->l_addr &&
           registers.return_address() < reinterpret_cast<uintptr_t>(library->l_ld);
}

using Clone = int (*)(void* function, void* stack, int flags, void* argument, void* parents_tid,
                      void* pointer, void* childs_tid);
std::atomic<Clone> rest_of_clone;

// The library's `clone` returns in code that no unwind entry describes, where there can be no hook.
int clone_with_exit_hook(void* function, void* stack, int flags, void* argument, void* parents_tid,
                         void* pointer, void* childs_tid) {
    const int result =
        rest_of_clone.load()(function, stack, flags, argument, parents_tid, pointer, childs_tid);
    SavedRegisters at_exit;
    at_exit.stand_in_for(reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) + sizeof(uintptr_t));
    at_exit.kind = static_cast<uint64_t>(channel::Probe::kHook);
    at_exit.payload = channel::hook_payload(static_cast<uint32_t>(channel::Hook::kClone), true);
    at_exit.rax = result;
    luge_on_slow_probe(at_exit);
    return result;
}

void before_numbered_call(SavedRegisters& registers) {
    switch (registers.argument(0)) {
        case SYS_prctl:
            return before_prctl(registers, 1);
        case SYS_arch_prctl:
            return before_arch_prctl(registers.argument(1), registers.argument(2));
        case SYS_seccomp: {
            const auto operation = static_cast<uint32_t>(registers.argument(1));
            const auto flags = static_cast<uint32_t>(registers.argument(2));
            // Libraries try strict mode with a wrong flag, to see whether the kernel knows the call.
            const bool is_strict =
                operation == SECCOMP_SET_MODE_STRICT && flags == 0 && registers.argument(3) == 0;
            if (is_strict || operation == SECCOMP_SET_MODE_FILTER)
                before_seccomp(registers.stack(), is_strict, flags, registers.argument(3));
            return;
        }
        case SYS_clone:
            return before_clone(registers.stack(), registers.argument(1), registers.argument(5));
        case SYS_clone3: {
            const uintptr_t arguments = registers.argument(1);
            auto pointer = value_at<uint64_t>(arguments + offsetof(clone_args, tls));
            return before_clone(registers.stack(), value_at<uint64_t>(arguments), pointer);
        }
        default:
            return;
    }
}

void after_call(int result) {
    const Pending call = pending;
    pending.stack = 0;
    if (result == 0) return;  // a success, or in the child
    if (call.installation.filter != 0) {
        // A filter for all threads that one of them cannot take gives that thread's id.
        if (result < 0 || !call.gives_descriptor) cancel_installation(call.installation);
        return;
    }
    if (call.has_mark) write_spare_register(0);
    forget_filters_of_child(result);
    if (!call.has_foreign_pointer) return;
    const SignalsBlocked blocked;
    if (result > 0 && call.pointer_outlasts_call) return note_lasting_child(result, call.foreign_pointer);
    remove_foreign_pointer(call.foreign_pointer);
}

}  // namespace

void before_setting_pointer(uintptr_t pointer) {
    if (pointer == thread_pointer()) return;
    const SignalsBlocked blocked;
    remember_own_storage();
    add_foreign_pointer(pointer);
}

void on_sandbox_hook(channel::Hook hook, bool is_exit, SavedRegisters& registers) {
    // At an entry, `pending` is left over from a call that returned 0, and whose exit had no hook.
    if (pending.stack == registers.stack()) after_call(is_exit ? registers.result() : 0);
    if (is_exit) return;
    if (hook == channel::Hook::kSyscall) {
        before_numbered_call(registers);
    } else if (hook == channel::Hook::kPrctl) {
        before_prctl(registers, 0);
    } else if (hook == channel::Hook::kArchPrctl) {
        before_arch_prctl(registers.argument(0), registers.argument(1));
    } else if (!is_from_c_library(registers)) {
        before_clone(registers.stack(), static_cast<uint32_t>(registers.argument(2)), registers.argument(5));
        rest_of_clone.store(reinterpret_cast<Clone>(registers.stub_address));
        registers.go_to(clone_with_exit_hook);
    }
}

}  // namespace luge::runtime
