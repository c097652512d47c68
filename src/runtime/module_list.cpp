#include "runtime/module_list.h"

#include "runtime/heap/call_paths.h"
#include "runtime/locks.h"
#include "runtime/stubs.h"
#include "runtime/system.h"

namespace luge::runtime {
namespace {

// A module needs several mappings, and a process has at most 65,530 unless the machine is set up for more.
constexpr uint32_t kMaxModules = 16384;

constinit Module table[kMaxModules]{};
std::atomic<uint32_t> table_used;
bool unloading;

}  // namespace

ModuleList modules() { return {table, table + table_used.load()}; }

// The loader's list and this one are mostly in the same order, so the search starts after the last hit.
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

Module* add_entry(const Elf64_Dyn* dynamic, uintptr_t bias) {
    Locked locked(code_lock());
    Module* module = find_entry(nullptr);
    if (module == nullptr && table_used.load() < kMaxModules) module = &table[table_used.fetch_add(1)];
    if (module == nullptr) return nullptr;
    module->dynamic = dynamic;
    module->bias = bias;
    module->demotions_seen = module->removals_seen = 0;
    return module;
}

void clear_entry(Module& module) {
    remove_stubs(module);
    module.end = 0;
    forget_frame_steps();
    if (module.image != nullptr) sys(SYS_munmap, module.image, module.image_size);
    module.image = nullptr;
    module.image_size = 0;
    module.dynamic = nullptr;
}

void forget_unloaded() {
    Locked locked(code_lock());
    for (Module& module : modules()) module.still_loaded = false;
    for_each_loaded([](const link_map& loaded) {
        if (Module* module = find_entry(loaded.l_ld)) module->still_loaded = true;
    });
    for (Module& module : modules())
        if (!module.still_loaded && module.dynamic != nullptr) clear_entry(module);
    unloading = false;
}

bool loader_is_consistent() {
    bool consistent = true;
    for_each_namespace([&](const r_debug& space) {
        consistent = consistent && space.r_state == r_debug::RT_CONSISTENT;
        if (space.r_state != r_debug::RT_DELETE) return;
        Locked locked(code_lock());
        unloading = true;
    });
    return consistent;
}

bool loader_is_unloading() { return unloading; }

}  // namespace luge::runtime
