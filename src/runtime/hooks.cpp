#include "runtime/hooks.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "channel/helper_hook.h"
#include "channel/increment.h"
#include "runtime/api/marker_hooks.h"
#include "runtime/bytes.h"
#include "runtime/call_sites.h"
#include "runtime/calls/descriptors.h"
#include "runtime/chosen_calls.h"
#include "runtime/connection.h"
#include "runtime/coz_counters.h"
#include "runtime/exec.h"
#include "runtime/fault_handlers.h"
#include "runtime/group_alias.h"
#include "runtime/heap/heap_hooks.h"
#include "runtime/loader.h"
#include "runtime/memory_locking.h"
#include "runtime/modules.h"
#include "runtime/ring.h"
#include "runtime/safe_read.h"
#include "runtime/sandbox/filtered_calls.h"
#include "runtime/sandbox/filters.h"
#include "runtime/sandbox/sandbox_hooks.h"
#include "runtime/sanitizer_options.h"
#include "runtime/tracers.h"
#include "runtime/wrappers.h"
#include "runtime/x86_64/own_calls.h"
#include "runtime/x86_64/unwind_info.h"
#include "runtime/xray_events.h"

namespace luge::runtime {
namespace {

using channel::ExitFunction;
using channel::Hook;
using channel::MessageType;

template <typename T>
T* pointer(uint64_t value) {
    return reinterpret_cast<T*>(value);
}

// glibc calls `exit` with main's result from a helper that lies just before __libc_start_main.
bool returns_from_main(uintptr_t caller) {
    constexpr uintptr_t kNearby = 512;
    return reinterpret_cast<uintptr_t>(next_definition("__libc_start_main")) - caller < kNearby;
}

void before_exit(ThreadSlot* slot, ExitFunction function, uint64_t code) {
    const channel::Exit exit{function, static_cast<int>(code & 0xff)};
    if (slot != nullptr && !in_vfork_child()) send(*slot, MessageType::kExit, exit);
    tell_tracers_of_exit(exit);
}

void send_name(ThreadSlot& slot, uint64_t handle, const char* name) {
    channel::ThreadName message{.handle = handle};
    size_t length = text_length(name);
    if (length >= sizeof message.name) return;  // the call is going to fail
    copy_bytes(message.name, name, length);
    send(slot, MessageType::kThreadName, message);
}

void send_kernels_name(ThreadSlot& slot) {
    char name[16];
    if (sys(SYS_prctl, PR_GET_NAME, name) == 0) send_name(slot, thread_pointer(), name);
}

void send_child_end(ThreadSlot& slot, int pid, int status) {
    if (WIFEXITED(status) || WIFSIGNALED(status))
        send(slot, MessageType::kChildEnded, channel::ChildEnded{pid, status});
}

// The frames that the child opened on this thread's stack are gone.
void after_vfork(ThreadSlot& slot, uintptr_t stack) {
    forget_all_descriptors();
    end_chosen_calls(0, stack);
    write_record(slot, static_cast<unsigned>(channel::Probe::kLeave), stack,
                 static_cast<uint32_t>(channel::Leaving::kForGood));
    write_record(slot, static_cast<unsigned>(channel::Probe::kLand), stack, 0);
}

void at_entry(Hook hook, ThreadSlot& slot, SavedRegisters& registers) {
    switch (hook) {
        case Hook::kFork:
            return send(slot, MessageType::kFork, channel::Fork{new_fork_token()});
        case Hook::kMakeContext: {
            const stack_t& stack = pointer<const ucontext_t>(registers.argument(0))->uc_stack;
            auto low = reinterpret_cast<uintptr_t>(stack.ss_sp);
            return send(slot, MessageType::kFiberStack, channel::FiberStack{low, low + stack.ss_size});
        }
        case Hook::kSetThreadName:
            return send_name(slot, registers.argument(0), pointer<const char>(registers.argument(1)));
        case Hook::kPrctl:
            slot.names_itself = static_cast<int>(registers.argument(0)) == PR_SET_NAME;
            return;
        case Hook::kWait4:
            if (registers.argument(1) == 0)
                registers.argument(1) = reinterpret_cast<uintptr_t>(&slot.spare_status);
            slot.wait_result = {registers.stack(), registers.argument(1)};
            return;
        case Hook::kWaitid:
            slot.wait_result = {registers.stack(), registers.argument(2)};
            return;
        default:
            return;
    }
}

void at_exit(Hook hook, ThreadSlot& slot, SavedRegisters& registers) {
    // A signal handler may have waited meanwhile, and left the address of a result that is gone.
    uint64_t waited = slot.wait_result.stack == registers.stack() ? slot.wait_result.address : 0;
    switch (hook) {
        case Hook::kExecve:
        case Hook::kExecveat:
        case Hook::kFexecve:
            return send_bytes(slot, MessageType::kExecFailed, nullptr, 0);
        case Hook::kVfork:
            if (registers.result() <= 0) return;
            forget_filters_of_child(registers.result());
            return after_vfork(slot, registers.stack());
        case Hook::kPrctl:
            if (slot.names_itself) send_kernels_name(slot);
            return;
        case Hook::kWait4:
            if (registers.result() > 0 && waited != 0)
                send_child_end(slot, registers.result(), *pointer<int>(waited));
            return;
        case Hook::kWaitid: {
            if (registers.result() != 0 || waited == 0) return;
            const siginfo_t& child = *pointer<siginfo_t>(waited);
            if (child.si_code == CLD_EXITED)
                send_child_end(slot, child.si_pid, W_EXITCODE(child.si_status, 0));
            if (child.si_code == CLD_KILLED || child.si_code == CLD_DUMPED)
                send_child_end(slot, child.si_pid, W_EXITCODE(0, child.si_status));
            return;
        }
        default:
            return;
    }
}

// Handles the hooks that have work to do even in a thread that can record nothing, and returns whether `hook`
// is one of them. The call's arguments start at number `first`.
bool at_essential_entry(Hook hook, ThreadSlot* slot, SavedRegisters& registers, unsigned first) {
    auto argument = [&](unsigned index) -> uint64_t& { return registers.argument(first + index); };
    const int descriptor = static_cast<int>(argument(0));
    switch (hook) {
        case Hook::kExit:
            before_exit(
                slot,
                returns_from_main(registers.return_address()) ? ExitFunction::kReturn : ExitFunction::kExit,
                argument(0));
            return true;
        case Hook::kQuickExit:
            before_exit(slot, ExitFunction::kQuickExit, argument(0));
            return true;
        case Hook::kImmediateExit:
            before_exit(slot, ExitFunction::kImmediateExit, argument(0));
            return true;
        case Hook::kAbort:
            before_exit(slot, ExitFunction::kAbort, 0);
            return true;
        case Hook::kLockAll:
            before_lock_all(registers, static_cast<int>(argument(0)));
            return true;
        case Hook::kLoaderEvent:
            on_loader_event(slot);
            return true;
        case Hook::kExecve:
            before_exec(slot, AT_FDCWD, pointer<const char>(argument(0)), argument(2));
            return true;
        case Hook::kExecveat:
            before_exec(slot, descriptor, pointer<const char>(argument(1)), argument(3));
            return true;
        case Hook::kFexecve:
            // fexecve refuses a null environment, and must go on doing so.
            if (argument(2) != 0) before_exec(slot, descriptor, "", argument(2));
            return true;
        default:
            return false;
    }
}

// The hook that `syscall` stands for with this number, or kSyscall for none. Programs also wait on futexes by
// `syscall`, which must stay cheap, so this is decided before signals are blocked.
Hook hook_by_number(SavedRegisters& registers, bool is_exit) {
    if (is_exit)
        return luge_thread_slots[0]->stack_of_exec == registers.stack() ? Hook::kExecve : Hook::kSyscall;
    switch (registers.argument(0)) {
        case SYS_fork:
            return Hook::kFork;
        case SYS_clone:  // with a new stack, there are no frames to inherit
            return registers.argument(2) == 0 ? Hook::kFork : Hook::kSyscall;
        case SYS_clone3:
            return value_at<uint64_t>(registers.argument(1) + offsetof(clone_args, stack)) == 0
                       ? Hook::kFork
                       : Hook::kSyscall;
        case SYS_mlockall:
            return Hook::kLockAll;
        case SYS_execve:
            return Hook::kExecve;
        case SYS_execveat:
            return Hook::kExecveat;
        default:
            return Hook::kSyscall;
    }
}

// Passes a hook to the part of the runtime that it is for. Returns false if on_hook() has more to do, with
// signals blocked. The switch has no default, so that a new hook cannot be forgotten.
bool dispatch_hook(Hook hook, bool is_exit, SavedRegisters& registers) {
    switch (hook) {
        case Hook::kSigaction:
            before_sigaction(registers);
            return true;
        case Hook::kProtect:
            before_mprotect(registers);
            return true;
        case Hook::kSetContext:
            before_setcontext(registers);
            return true;
        case Hook::kSanitizerOptions:
            after_sanitizer_options(registers);
            return true;
        case Hook::kSetLimit:
        case Hook::kProcessLimit:
            fit_early_mapping_to_limit();
            return true;
        case Hook::kGetOwnGroup:
        case Hook::kGetGroup:
        case Hook::kSetGroup:
        case Hook::kKill:
        case Hook::kIoctl:
        case Hook::kGetPriority:
        case Hook::kSetPriority:
        case Hook::kSetSession:
            return true;  // only for translate_group()
        case Hook::kClone:
        case Hook::kArchPrctl:
            on_sandbox_hook(hook, is_exit, registers);
            return true;
        case Hook::kSyscall:
            if (!is_exit && registers.argument(0) == SYS_rt_sigaction) {
                before_sigaction_by_number(registers);
                return true;
            }
            [[fallthrough]];
        case Hook::kPrctl:
            on_sandbox_hook(hook, is_exit, registers);
            return false;
        case Hook::kCustomEvent:
        case Hook::kTypedEvent:
            on_xray_event(registers, hook == Hook::kTypedEvent);
            return true;
        case Hook::kGetenv:
            before_getenv(registers);
            return true;
        case Hook::kFindObject:
            before_find_object(registers);
            return true;
        case Hook::kDuplicate:
        case Hook::kDuplicateWithFlags:
        case Hook::kCloseRange:
            forget_all_descriptors();
            return true;
        case Hook::kRoctxMark:
        case Hook::kRoctxPush:
        case Hook::kRoctxPop:
        case Hook::kRoctxStart:
        case Hook::kRoctxStop:
        case Hook::kRoctxPause:
        case Hook::kRoctxResume:
        case Hook::kRoctxNameThread:
        case Hook::kRegionPush:
        case Hook::kRegionPop:
        case Hook::kRegionProgress:
        case Hook::kAnnotatedPush:
        case Hook::kAnnotatedPop:
        case Hook::kAnnotatedProgress:
        case Hook::kStartTrace:
        case Hook::kStopTrace:
        case Hook::kStartThreadTrace:
        case Hook::kStopThreadTrace:
            on_marker_hook(hook, registers);
            return true;
        case Hook::kLoaderEvent:
        case Hook::kExit:
        case Hook::kQuickExit:
        case Hook::kImmediateExit:
        case Hook::kAbort:
        case Hook::kExecve:
        case Hook::kExecveat:
        case Hook::kFexecve:
        case Hook::kFork:
        case Hook::kVfork:
        case Hook::kWait4:
        case Hook::kWaitid:
        case Hook::kMakeContext:
        case Hook::kSetThreadName:
        case Hook::kLockAll:
            return false;
    }
    return false;
}

}  // namespace

bool never_returns(const SavedRegisters& registers) {
    const auto hook = static_cast<Hook>(static_cast<uint32_t>(registers.payload) / 2);
    if (registers.payload % 2 != 0) return false;
    if (is_before_own_call(registers))
        return own_call_number(registers) == SYS_execve || own_call_number(registers) == SYS_execveat;
    if (hook == Hook::kSyscall) return registers.rdi == SYS_exit || registers.rdi == SYS_exit_group;
    return hook == Hook::kExit || hook == Hook::kQuickExit || hook == Hook::kImmediateExit ||
           hook == Hook::kAbort || hook == Hook::kExecve || hook == Hook::kExecveat || hook == Hook::kFexecve;
}

void on_hook(SavedRegisters& registers) {
    auto hook = static_cast<Hook>(static_cast<uint32_t>(registers.payload) / 2);
    const bool is_exit = registers.payload % 2 != 0;
    if (const auto id = static_cast<uint32_t>(hook); channel::HeapHook::is_one(id))
        return is_exit ? after_heap_call(registers) : before_heap_call(id, registers);
    if (static_cast<uint32_t>(hook) == channel::kIncrementHook)
        return before_increment(*pointer<const uintptr_t>(registers.stack()));
    if (channel::is_wrapper_hook(static_cast<uint32_t>(hook)) ||
        channel::is_helper_hook(static_cast<uint32_t>(hook)))
        return on_wrapper_hook(static_cast<uint32_t>(hook), registers);
    if (static_cast<uint32_t>(hook) == channel::kOwnCallHook)
        return is_exit ? after_own_call(registers) : before_own_call(registers);
    if (static_cast<uint32_t>(hook) == channel::kLegacyCallHook)
        return is_exit ? after_own_call(registers) : before_legacy_call(registers);
    if (static_cast<uint32_t>(hook) == channel::kThreadPointerHook)
        return before_setting_pointer(*pointer<const uintptr_t>(registers.stack()));
    if (!is_exit) translate_group(hook, registers);
    if (dispatch_hook(hook, is_exit, registers)) return;
    const bool by_number = hook == Hook::kSyscall;
    if (by_number) hook = hook_by_number(registers, is_exit);
    if (hook == Hook::kSyscall) return;

    SignalsBlocked blocked;
    // The entry of vfork and the exit of fork are hooked only so that the thread acquires its slot here.
    ThreadSlot* slot = connection_at(0) != nullptr ? acquire_slot(launcher) : nullptr;
    const bool execs = by_number && !is_exit && (hook == Hook::kExecve || hook == Hook::kExecveat);
    if (slot != nullptr) slot->stack_of_exec = execs ? registers.stack() : 0;
    if (!is_exit && at_essential_entry(hook, slot, registers, by_number ? 1 : 0)) return;
    if (slot != nullptr) (is_exit ? at_exit : at_entry)(hook, *slot, registers);
}

}  // namespace luge::runtime
