#include "runtime/modules.h"

#include <linux/limits.h>

#include "runtime/bytes.h"
#include "runtime/connection.h"
#include "runtime/demotion.h"
#include "runtime/loader.h"
#include "runtime/locks.h"
#include "runtime/ring.h"
#include "runtime/stubs.h"
#include "runtime/wrappers.h"

namespace luge::runtime {
namespace {

// A module needs several mappings, and a process has at most 65,530 unless the machine is set up for more.
constexpr uint32_t kMaxModules = 16384;
constexpr int kWaitsForAnAnswer = 10;

constinit Module table[kMaxModules]{};
std::atomic<uint32_t> table_used;
bool unloading;
std::atomic<bool> idle;

// Hooks stay even if the recorder has died, since the program's own tracers need them.
Routines current_routines() {
    const bool has_probes = launcher.control != nullptr && !idle.load();
    const bool is_fast = has_probes && loader.has_rseq && launcher.control->clock == channel::Clock::kTsc;
    Routines routines;
    copy_bytes(&routines,
               !has_probes ? luge_idle_routines
               : is_fast   ? luge_fast_routines
                           : luge_slow_routines,
               sizeof routines);
    // The recorder passes over an exit whose entry it has not seen.
    constexpr auto kEnter = static_cast<unsigned>(channel::Probe::kEnter);
    if (!functions_are_on.load()) routines.by_probe[kEnter] = luge_idle_routines[kEnter];
    return routines;
}

void update_routines() {
    Locked locked(code_lock());
    for (const Module& module : modules())
        if (module.stubs.load() != nullptr) change_routines(module, current_routines());
}

template <typename Action>
void for_each_namespace(Action action) {
    for (const r_debug_extended* space = loader.debug; space != nullptr;
         space = space->base.r_version >= 2 ? space->r_next : nullptr)
        action(space->base);
}

template <typename Action>
void for_each_loaded(Action action) {
    for_each_namespace([&](const r_debug& space) {
        for (const link_map* loaded = space.r_map; loaded != nullptr; loaded = loaded->l_next)
            if (loaded->l_ld != nullptr && !is_runtime(*loaded)) action(*loaded);
    });
}

// Both lists are mostly in the same order, so the search starts after the last hit.
Module* find_entry(const Elf64_Dyn* dynamic) {
    static uint32_t last_hit;
    uint32_t used = table_used.load();
    for (uint32_t step = 1; step <= used; step++) {
        uint32_t index = (last_hit + step) % used;
        if (table[index].dynamic != dynamic) continue;
        last_hit = index;
        return &table[index];
    }
    return nullptr;
}

Module* add_entry(const link_map& loaded) {
    Locked locked(code_lock());
    Module* module = find_entry(nullptr);
    if (module == nullptr && table_used.load() < kMaxModules) module = &table[table_used.fetch_add(1)];
    if (module == nullptr) return nullptr;
    module->dynamic = loaded.l_ld;
    module->bias = loaded.l_addr;
    module->demotions_seen = 0;
    return module;
}

void forget_unloaded() {
    Locked locked(code_lock());
    for (Module& module : modules()) module.still_loaded = false;
    for_each_loaded([](const link_map& loaded) {
        if (Module* module = find_entry(loaded.l_ld)) module->still_loaded = true;
    });
    for (Module& module : modules()) {
        if (module.still_loaded || module.dynamic == nullptr) continue;
        remove_stubs(module);
        if (module.image != nullptr) sys(SYS_munmap, module.image, module.image_size);
        module.image = nullptr;
        module.dynamic = nullptr;
    }
    unloading = false;
}

// Returns the length of the module's absolute path, or 0 if it has no file, as the vDSO.
size_t find_path(const link_map& loaded, char (&path)[PATH_MAX]) {
    const char* name = loaded.l_name;
    size_t length = text_length(name);
    if (length == 0) {
        long found = sys(SYS_readlink, "/proc/self/exe", path, sizeof path);
        return found > 0 ? found : 0;
    }
    if (after_prefix(name, "linux-vdso.") != nullptr) return 0;
    long folder = name[0] == '/' ? 0 : sys(SYS_getcwd, path, sizeof path);
    if (folder < 0 || folder + length > sizeof path) return 0;
    if (folder > 0) path[folder - 1] = '/';
    return copy_bytes(path + folder, name, length) - path;
}

// Returns false if it is time to ask again, since the program may have overwritten the question or the
// answer.
bool wait_for_answer(const ThreadSlot& slot, uint32_t request, channel::ImageAnswer& answer) {
    channel::ThreadHeader& header = slot.header();
    for (int wait = 0; wait < kWaitsForAnAnswer && slot.connection->recorder_is_alive(); wait++) {
        uint32_t answered = header.answered_request.load();
        copy_bytes(&answer, &header.answer, sizeof answer);
        if (answered == request && answer.seal == answer.seal_for(request)) return true;
        wait_while_equal(header.answered_request, answered);
    }
    return false;
}

bool ask_for_image(ThreadSlot& slot, const link_map& loaded, channel::ImageAnswer& answer) {
    static char path[PATH_MAX];  // the loader runs its hook in one thread at a time
    size_t length = find_path(loaded, path);
    if (length == 0) return false;
    channel::ModuleLoad load{.bias = loaded.l_addr,
                             .dynamic_address = reinterpret_cast<uintptr_t>(loaded.l_ld) - loaded.l_addr,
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

void patch(ThreadSlot& slot, Module& module, const channel::ImageAnswer& answer) {
    module.image_size = size_t{answer.pages} * kPageSize;
    module.image = map_image(*slot.connection, answer.page, module.image_size);
    channel::PatchFailed failed{.module = answer.module, .reason = channel::PatchFailure::kNoMemory};
    if (module.image != nullptr) {
        Locked locked(code_lock());
        if (install_stubs(module, current_routines(), failed.reason)) {
            if (slot.connection == &launcher) apply_demotions(module);
            if (slot.connection->control->is_sampling) {
                send(slot, channel::MessageType::kStubsPlaced,
                     channel::StubsPlaced{reinterpret_cast<uintptr_t>(module.stubs.load()), module.bias,
                                          answer.module});
            }
            return;
        }
    }
    send(slot, channel::MessageType::kPatchFailed, failed);
}

}  // namespace

ModuleList modules() { return {table, table + table_used.load()}; }

bool loader_is_unloading() { return unloading; }

void update_modules(ThreadSlot* slot) {
    forget_unloaded();
    channel::Waited waited{launcher.read_clock()};
    bool asked = false;
    for_each_loaded([&](const link_map& loaded) {
        // Without a slot the module is still listed: later, other threads may be running its code.
        Module* module = find_entry(loaded.l_ld) == nullptr ? add_entry(loaded) : nullptr;
        if (module == nullptr || slot == nullptr) return;
        asked = true;
        if (channel::ImageAnswer answer{}; ask_for_image(*slot, loaded, answer))
            patch(*slot, *module, answer);
    });
    if (asked) send(*slot, channel::MessageType::kWaitedForPlans, waited);
}

void on_loader_event(ThreadSlot* slot) {
    bool consistent = true;
    for_each_namespace([&](const r_debug& space) {
        consistent = consistent && space.r_state == r_debug::RT_CONSISTENT;
        if (space.r_state != r_debug::RT_DELETE) return;
        Locked locked(code_lock());
        unloading = true;
    });
    if (consistent) update_modules(slot);
}

bool hook_c_library(ThreadSlot& slot) {
    const link_map* library = find_c_library();
    channel::ImageAnswer answer{};
    Module* module =
        library != nullptr && ask_for_image(slot, *library, answer) ? add_entry(*library) : nullptr;
    if (module != nullptr) patch(slot, *module, answer);
    return module != nullptr;
}

void turn_functions(bool on) {
    if (functions_are_on.exchange(on) == on) return;
    update_routines();
    // Without counters, a demoted function takes its entry probe.
    if (!on) for_each_slot(launcher, [](ThreadSlot& slot) { std::atomic_ref(slot.counters).store(nullptr); });
}

void idle_all_probes() {
    if (!idle.exchange(true)) update_routines();
}

}  // namespace luge::runtime
