#include "runtime/attach/commands.h"

#include <sys/prctl.h>

#include "runtime/bytes.h"
#include "runtime/calls/call_roles.h"
#include "runtime/calls/captured_calls.h"
#include "runtime/demotion.h"
#include "runtime/environment.h"
#include "runtime/fault_handlers.h"
#include "runtime/listeners.h"
#include "runtime/loader.h"
#include "runtime/locks.h"
#include "runtime/modules.h"
#include "runtime/ring.h"
#include "runtime/sandbox/fallback_clock.h"
#include "runtime/stubs.h"
#include "runtime/tracers.h"
#include "runtime/wrappers.h"

extern "C" {
[[gnu::visibility("default")]] uintptr_t* luge_hidden_pc_slots[luge::channel::kMaxHiddenPcSlots];
}

namespace luge::runtime {
namespace {

using channel::Outcome;
using channel::Rendezvous;
using channel::SavedContext;

constexpr uint32_t kNoRound = UINT32_MAX;
std::atomic<uint32_t> round_of_attachment = kNoRound;
std::atomic<bool> some_thread_lacks_counter;

template <typename Test>
bool any_context(const Rendezvous& rendezvous, Test test) {
    for (uint64_t next = rendezvous.first_context; next != 0;
         next = reinterpret_cast<SavedContext*>(next)->next)
        if (test(*reinterpret_cast<SavedContext*>(next))) return true;
    return false;
}

// Whether the test holds for any address at which a thread is going to resume. The test may change the
// address.
template <typename Test>
bool any_saved_pc(const Rendezvous& rendezvous, Test test) {
    for (uint32_t index = 0; index < rendezvous.hidden_pc_slot_count; index++)
        if (test(*luge_hidden_pc_slots[index])) return true;
    return any_context(rendezvous, [&](const SavedContext& saved) {
        for (uint32_t index = 0; index < saved.pc_slot_count; index++)
            if (test(*reinterpret_cast<uintptr_t* const*>(saved.pc_slots)[index])) return true;
        return false;
    });
}

void move_saved_pcs(const Rendezvous& rendezvous, uintptr_t (*moved)(const Module&, uintptr_t)) {
    any_saved_pc(rendezvous, [&](uintptr_t& address) {
        for (const Module& module : modules())
            if (module.is_patched) address = moved(module, address);
        return false;
    });
}

// The robust futex of a thread's buffer goes on the same list as its robust mutexes, so that list must be at
// rest.
bool is_changing_robust_list(const SavedContext& saved) {
    return saved.thread_pointer != 0 && robust_list_offset != 0 &&
           saved.restart == channel::Restart::kNoCall &&
           reinterpret_cast<robust_list_head*>(saved.thread_pointer + robust_list_offset)->list_op_pending !=
               nullptr;
}

bool is_ours(const Rendezvous& rendezvous) {
    const char* rest = after_prefix(channel_path(), rendezvous.channel);
    return rest != nullptr && *rest == 0;
}

bool has_leftovers() {
    for (const Module& module : modules())
        if (module.dynamic != nullptr) return true;
    return launcher.control != nullptr;
}

void close_launcher(Buffers buffers) {
    if (launcher.process != nullptr) release_buffers(launcher, buffers);
    if (launcher.control != nullptr && buffers != Buffers::kNone) launcher.unmap();
    launcher = {};
}

Outcome prepare(const Rendezvous& rendezvous) {
    if (launcher.control != nullptr && is_ours(rendezvous)) return Outcome::kDone;
    if (has_open_tracer()) return Outcome::kHasOwnTracer;
    if (has_leftovers()) return Outcome::kHasLeftovers;
    remember_paths(rendezvous.channel, rendezvous.runtime);
    find_errno();
    const size_t size = whole_pages(rendezvous.module_count * sizeof(channel::PreparedModule));
    uint8_t* list = start_threads(launcher) && launcher.open(rendezvous.channel)
                        ? launcher.map(rendezvous.modules_page, size, PROT_READ)
                        : nullptr;
    if (list == nullptr) {
        close_launcher(Buffers::kAll);
        return Outcome::kNoChannel;
    }
    for (uint32_t index = 0; index < rendezvous.module_count; index++)
        prepare_module(reinterpret_cast<const channel::PreparedModule*>(list)[index]);
    sys(SYS_munmap, list, size);
    return Outcome::kDone;
}

bool is_patched() {
    for (const Module& module : modules())
        if (module.is_patched) return true;
    return false;
}

void put_protections_back(const Rendezvous& rendezvous) {
    for (const channel::OwnProtection& own : rendezvous.own_protections)
        if (own.size != 0) sys(SYS_mprotect, own.start, own.size, own.protection);
}

bool lacks_counter() {
    int mode = PR_TSC_ENABLE;
    return sys(SYS_prctl, PR_GET_TSC, &mode) == 0 && mode == PR_TSC_SIGSEGV;
}

// The other clock is calibrated against the counter, which this thread may have to allow itself for that.
bool do_without_counter() {
    const bool is_forbidden = lacks_counter();
    if (is_forbidden && sys(SYS_prctl, PR_SET_TSC, PR_TSC_ENABLE) != 0) return false;
    const bool has_stopped = stop_using_cycle_counter();
    if (is_forbidden) sys(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV);
    return has_stopped;
}

Outcome attach(const Rendezvous& rendezvous) {
    if (launcher.control == nullptr) return Outcome::kNoChannel;  // the process has called exec since
    if (is_patched()) return Outcome::kDone;  // the probes came from its parent, or from an exec
    if (!loader_is_consistent()) return Outcome::kInLoader;
    if (any_context(rendezvous,
                    [](const SavedContext& saved) { return is_runtime_code(saved.registers[REG_RIP]); }))
        return Outcome::kInLugesCode;
    if (any_context(rendezvous, is_changing_robust_list)) return Outcome::kInRobustMutex;
    if (some_thread_lacks_counter.load() && !do_without_counter()) return Outcome::kCodeNotWritable;
    // There is a buffer for the first thread, so this does not wait for the recorder.
    ThreadSlot* slot = acquire_slot(launcher);
    if (slot == nullptr) return Outcome::kNoChannel;
    add_launcher();
    publish_settings();
    patch_prepared_modules(*slot);
    put_protections_back(rendezvous);
    move_saved_pcs(rendezvous, address_after_patching);
    wrap_fault_handlers();
    round_of_attachment.store(rendezvous.state.round);
    return Outcome::kDone;
}

Outcome restore(const Rendezvous& rendezvous) {
    if (!loader_is_consistent()) return Outcome::kInLoader;
    round_of_attachment.store(kNoRound);
    remove_connection(0);
    for_each_slot(launcher, [](ThreadSlot& slot) { slot.is_fast.store(false); });
    move_saved_pcs(rendezvous, address_after_restoring);
    restore_modules();
    put_protections_back(rendezvous);
    forget_exit_hooks();
    return is_patched() ? Outcome::kCodeNotWritable : Outcome::kDone;
}

bool lies_in_luge(uintptr_t address) {
    for (const Module& module : modules())
        if (module.has_stub_at(address)) return true;
    return is_runtime_code(address);
}

// Between its hook and the system call, an exec has the environment that the runtime made in a register.
bool is_about_to_exec(const SavedContext& saved) {
    bool found = false;
    for_each_slot(launcher, [&](const ThreadSlot& slot) {
        for (greg_t value : saved.registers)
            found |= value != 0 && value == reinterpret_cast<greg_t>(slot.scratch.bytes);
    });
    return found && saved.restart == channel::Restart::kNoCall;
}

Outcome release(const Rendezvous& rendezvous) {
    if (connection_at(0) != nullptr || is_patched()) return Outcome::kHasLeftovers;
    if (any_saved_pc(rendezvous, lies_in_luge) || any_context(rendezvous, is_about_to_exec))
        return Outcome::kInLugesCode;
    if (any_context(rendezvous, is_changing_robust_list)) return Outcome::kInRobustMutex;
    any_context(rendezvous, [](const SavedContext& saved) {
        if (saved.thread_pointer != 0 && launcher.process != nullptr)
            detach_launcher_slot(saved.thread_pointer, saved.tid);
        return false;
    });
    unwrap_fault_handlers();
    // A wrapper keeps the address of a stub for as long as its call lasts.
    release_modules(take_use_of_wrappers() || rendezvous.keeps_memory);
    forget_demotions();
    forget_label_ids(0);
    forget_launcher();
    close_launcher(rendezvous.keeps_memory ? Buffers::kNone : Buffers::kAll);
    return Outcome::kDone;
}

}  // namespace

void note_own_limits() {
    if (lacks_counter()) some_thread_lacks_counter.store(true);
}

Outcome run_command(const Rendezvous& rendezvous) {
    if (!make_locks()) return Outcome::kNoChannel;
    if (launcher.control != nullptr && launcher.recorder_is_alive() && !is_ours(rendezvous))
        return Outcome::kAlreadyTraced;
    // The holder of a lock is waiting at the rendezvous too, and so cannot release it.
    if (locks().code.is_held() || locks().control.is_held()) return Outcome::kInLugesCode;
    switch (rendezvous.command) {
        case channel::Command::kPrepare:
            return prepare(rendezvous);
        case channel::Command::kAttach:
            return attach(rendezvous);
        case channel::Command::kRestore:
            return has_leftovers() ? restore(rendezvous) : Outcome::kDone;
        case channel::Command::kRelease:
            return has_leftovers() ? release(rendezvous) : Outcome::kDone;
    }
    return Outcome::kNoChannel;
}

void join_recording(const SavedContext& saved) {
    if (saved.round != round_of_attachment.load() || saved.thread_pointer == 0) return;
    acquire_slot(launcher);
    if (channel::may_wait_on_futex(saved.restart, saved.registers[REG_RAX]))
        note_earlier_wait(saved.registers[REG_RDI]);
}

}  // namespace luge::runtime
