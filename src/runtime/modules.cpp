#include "runtime/modules.h"

#include <linux/limits.h>
#include <sys/stat.h>

#include "runtime/bytes.h"
#include "runtime/connection.h"
#include "runtime/demotion.h"
#include "runtime/heap/call_paths.h"
#include "runtime/loader.h"
#include "runtime/locks.h"
#include "runtime/ring.h"
#include "runtime/sandbox/foreign_threads.h"
#include "runtime/stubs.h"
#include "runtime/wrappers.h"

// For relay.S.
extern "C" {
std::atomic<uintptr_t> luge_routines_behind_relay[luge::channel::kRoutines];
}

namespace luge::runtime {
namespace {

constexpr int kWaitsBeforeAskingAgain = 10;

std::atomic<bool> idle;
std::atomic<bool> is_relayed;
bool is_restored;  // under the code lock

// Hooks stay even if the recorder has died, since the program's own tracers need them.
Routines current_routines() {
    const bool has_probes = launcher.control != nullptr && !idle.load();
    const bool is_fast = has_probes && loader.has_rseq && launcher.control->clock == channel::Clock::kTsc &&
                         !cycle_counter_is_forbidden.load();
    Routines routines;
    copy_bytes(&routines,
               !has_probes                  ? luge_idle_routines
               : !is_fast                   ? luge_slow_routines
               : launcher.control->is_gated ? luge_gated_routines
                                            : luge_fast_routines,
               sizeof routines);
    // Only entries need be turned off, since the recorder ignores an exit whose entry it has not seen.
    constexpr auto kEnter = static_cast<unsigned>(channel::Probe::kEnter);
    if (!functions_are_on.load())
        routines.by_probe[kEnter] = routines.by_probe[channel::kRootEnterRoutine] =
            routines.by_probe[channel::kChooseRoutine] = luge_idle_routines[kEnter];
    if (has_foreign_pointers.load()) guard(routines);
    for (unsigned kind = 0; kind < channel::kRoutines && is_relayed.load(); kind++) {
        luge_routines_behind_relay[kind].store(routines.by_probe[kind]);
        routines.by_probe[kind] = luge_relayed_routines[kind];
    }
    return routines;
}

// Returns the length of the module's absolute path, or 0 if it has no file, as the vDSO.
size_t find_path(const link_map& loaded, char (&path)[PATH_MAX]) {
    const char* name = loaded.l_name;
    size_t length = text_length(name);
    if (length == 0) {
        long found = sys(SYS_readlink, "/proc/self/exe", path, sizeof path);
        if (found > 0 || loader.program_path == nullptr) return found > 0 ? found : 0;
        name = loader.program_path;  // a sandbox may lack /proc
        length = text_length(name);
    }
    if (after_prefix(name, "linux-vdso.") != nullptr) return 0;
    long folder = name[0] == '/' ? 0 : sys(SYS_getcwd, path, sizeof path);
    if (folder == kRefused) folder = 0;  // the recorder then tries its own, and reports a miss
    if (folder < 0 || folder + length > sizeof path) return 0;
    if (folder > 0) path[folder - 1] = '/';
    return copy_bytes(path + folder, name, length) - path;
}

// Returns false if it is time to ask again, since the program may have overwritten the request or the answer.
bool wait_for_answer(const ThreadSlot& slot, uint32_t request, channel::ImageAnswer& answer) {
    channel::ThreadHeader& header = slot.header();
    for (int wait = 0; wait < kWaitsBeforeAskingAgain && slot.connection->recorder_is_alive(); wait++) {
        uint32_t answered = header.answered_request.load();
        copy_bytes(&answer, &header.answer, sizeof answer);
        if (answered == request && answer.seal == answer.seal_for(request)) return true;
        wait_while_equal(header.answered_request, answered);
    }
    return false;
}

const channel::KnownModule* find_known(const Connection& connection, const char* path,
                                       uint64_t dynamic_address) {
    static struct stat status;
    const uint32_t count = connection.control->known_module_count.load(std::memory_order_acquire);
    // The recorder must see a later load before the module runs, since it may be a library's internal one.
    if (!is_booting || count == 0 || !connection.recorder_is_alive() || sys(SYS_stat, path, &status) != 0)
        return nullptr;
    auto in_ns = [](const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; };
    for (uint32_t index = 0; index < count; index++) {
        const channel::KnownModule& known = connection.control->known_modules[index];
        if (known.inode == status.st_ino && known.device == status.st_dev &&
            known.size == static_cast<uint64_t>(status.st_size) &&
            known.modified_ns == in_ns(status.st_mtim) && known.changed_ns == in_ns(status.st_ctim) &&
            known.dynamic_address == dynamic_address)
            return &known;
    }
    return nullptr;
}

bool ask_for_image(ThreadSlot& slot, const link_map& loaded, channel::ImageAnswer& answer) {
    static char path[PATH_MAX];  // the loader runs its hook in one thread at a time
    size_t length = find_path(loaded, path);
    if (length == 0 || length == sizeof path) return false;
    path[length] = 0;
    const uint64_t dynamic_address = reinterpret_cast<uintptr_t>(loaded.l_ld) - loaded.l_addr;
    if (const channel::KnownModule* known = find_known(*slot.connection, path, dynamic_address)) {
        send(slot, channel::MessageType::kKnownModule,
             channel::KnownModuleLoad{loaded.l_addr, known->module});
        slot.connection->wake_idle_recorder();
        answer = {known->module, known->page, known->pages};
        return answer.pages != 0;
    }
    channel::ModuleLoad load{.bias = loaded.l_addr,
                             .dynamic_address = dynamic_address,
                             .request = ++slot.requests,
                             .is_internal = slot.connection == &launcher && is_in_wrapped_call()};
    while (slot.connection->recorder_is_alive()) {
        send(slot, channel::MessageType::kModule, load, path, length);
        slot.connection->wake_recorder();
        if (wait_for_answer(slot, load.request, answer)) return answer.pages != 0;
        end_segment(slot);
    }
    return false;
}

// A tracer's channel goes when the tracer is closed, so an image from there is copied.
const channel::Image* map_image(const Connection& connection, uint32_t page, size_t size) {
    uint8_t* shared = connection.map(page, size, PROT_READ);
    if (shared == nullptr || &connection == &launcher) return reinterpret_cast<const channel::Image*>(shared);
    uint8_t* copy = map_private(size);
    if (copy != nullptr) copy_bytes(copy, shared, size);
    sys(SYS_munmap, shared, size);
    return reinterpret_cast<const channel::Image*>(copy);
}

void prepare(const Connection& connection, Module& module, const channel::ImageAnswer& answer) {
    module.id = answer.module;
    module.image_page = &connection == &launcher ? answer.page : 0;
    module.image_size = size_t{answer.pages} * kPageSize;
    module.image = map_image(connection, answer.page, module.image_size);
    Locked locked(code_lock());
    if (module.image == nullptr) return;
    module.end = module.bias + module.image->high_address;
    forget_frame_steps();
    if (module.image->install.count != 0) map_stubs(module, current_routines());
}

// In one edit, since a compiler starts with thousands of functions that its earlier runs have had demoted.
bool patch_and_demote(const Connection& connection, Module& module, channel::PatchFailure& failure) {
    CodeEdit edit(module, CodeEdit::Pages::kAll);
    if (!patch_code(module, edit, failure)) return false;
    if (&connection == &launcher) apply_demotions(module, edit);
    return true;
}

void patch(ThreadSlot& slot, Module& module) {
    if (module.image != nullptr && module.image->install.count == 0) return;
    channel::PatchFailed failed{.module = module.id, .reason = channel::PatchFailure::kNoMemory};
    if (module.stubs.load() != nullptr) {
        Locked locked(code_lock());
        if (is_restored && slot.connection == &launcher) return;
        if (patch_and_demote(*slot.connection, module, failed.reason)) {
            if (slot.connection->control->is_sampling) {
                send(slot, channel::MessageType::kStubsPlaced,
                     channel::StubsPlaced{reinterpret_cast<uintptr_t>(module.stubs.load()), module.bias,
                                          module.id});
            }
            return;
        }
        remove_stubs(module);
    }
    send(slot, channel::MessageType::kPatchFailed, failed);
}

void patch(ThreadSlot& slot, Module& module, const channel::ImageAnswer& answer) {
    prepare(*slot.connection, module, answer);
    patch(slot, module);
}

}  // namespace

void update_modules(ThreadSlot* slot) {
    forget_unloaded();
    channel::Waited waited{launcher.read_clock()};
    bool asked = false;
    for_each_loaded([&](const link_map& loaded) {
        // Without a slot the module is still listed: later, other threads may be running its code.
        Module* module = find_entry(loaded.l_ld) == nullptr ? add_entry(loaded.l_ld, loaded.l_addr) : nullptr;
        if (module == nullptr || slot == nullptr) return;
        asked = true;
        if (channel::ImageAnswer answer{}; ask_for_image(*slot, loaded, answer))
            patch(*slot, *module, answer);
    });
    if (asked) send(*slot, channel::MessageType::kWaitedForPlans, waited);
}

void on_loader_event(ThreadSlot* slot) {
    if (loader_is_consistent()) update_modules(slot);
}

bool hook_c_library(ThreadSlot& slot) {
    const link_map* library = find_c_library();
    channel::ImageAnswer answer{};
    Module* module = library != nullptr && ask_for_image(slot, *library, answer)
                         ? add_entry(library->l_ld, library->l_addr)
                         : nullptr;
    if (module != nullptr) patch(slot, *module, answer);
    return module != nullptr;
}

void update_routines() {
    Locked locked(code_lock());
    for (const Module& module : modules())
        if (module.stubs.load() != nullptr) change_routines(module, current_routines());
}

bool can_change_code() {
    Locked locked(code_lock());
    for (const Module& module : modules()) {
        if (!module.is_patched) continue;
        return sys(SYS_mprotect, module.stubs.load(), kPageSize, PROT_READ | PROT_WRITE | PROT_EXEC) == 0 &&
               sys(SYS_mprotect, module.stubs.load(), kPageSize, PROT_READ | PROT_EXEC) == 0;
    }
    return true;
}

void relay_routines() {
    if (!is_relayed.exchange(true)) update_routines();
}

bool routines_are_relayed() { return is_relayed.load(); }

void enable_function_probes(bool on) {
    if (functions_are_on.exchange(on) == on) return;
    update_routines();
    // Without counters, a demoted function calls its routine, which is now idle.
    if (!on) for_each_slot(launcher, [](ThreadSlot& slot) { std::atomic_ref(slot.counters).store(nullptr); });
}

bool probes_are_idle() { return idle.load(std::memory_order_relaxed); }

void idle_all_probes() {
    if (idle.exchange(true)) return;
    update_routines();
    Locked locked(code_lock());
    for (const Module& module : modules())
        if (module.is_patched && !loader_is_unloading()) remove_probes(module);
}

void prepare_module(const channel::PreparedModule& prepared) {
    Module* module = add_entry(reinterpret_cast<const Elf64_Dyn*>(prepared.dynamic), prepared.bias);
    if (module != nullptr && prepared.pages != 0)
        prepare(launcher, *module, {prepared.module, prepared.page, prepared.pages});
}

void patch_prepared_modules(ThreadSlot& slot) {
    forget_unloaded();
    for_each_loaded([&](const link_map& loaded) {
        if (Module* module = find_entry(loaded.l_ld); module == nullptr) {
            add_entry(loaded.l_ld, loaded.l_addr);
            send(slot, channel::MessageType::kLoadedMeanwhile, uint8_t{}, loaded.l_name,
                 text_length(loaded.l_name));
        } else if (module->image_size != 0) {
            patch(slot, *module);
        }
    });
}

void restore_modules() {
    forget_unloaded();
    Locked locked(code_lock());
    is_restored = true;
    for (Module& module : modules())
        if (module.is_patched) restore_code(module);
}

void release_modules(bool keeps_stubs) {
    Locked locked(code_lock());
    Routines nothing;
    for (uintptr_t& routine : nothing.by_probe) routine = luge_idle_routines[0];
    for (Module& module : modules()) {
        if ((keeps_stubs || module.keeps_stubs) && module.stubs.load() != nullptr) {
            change_routines(module, nothing);
            module.stubs.store(nullptr);
        }
        clear_entry(module);
    }
    forget_foreign_threads();
    is_restored = false;
    idle.store(false);
    functions_are_on.store(true);
}

}  // namespace luge::runtime
