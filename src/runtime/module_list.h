// The runtime's list of modules, beside the loader's. Signals must be blocked to change it.
#pragma once

#include "runtime/loader.h"
#include "runtime/patched_module.h"

namespace luge::runtime {

struct ModuleList {
    Module* first;
    Module* last;
    Module* begin() const { return first; }
    Module* end() const { return last; }
};

ModuleList modules();
Module* find_entry(const Elf64_Dyn* dynamic);
// Null if the list is full.
Module* add_entry(const Elf64_Dyn* dynamic, uintptr_t bias);
// Unmaps the module's stubs and image. The caller holds the code lock.
void clear_entry(Module& module);
void forget_unloaded();

// Whether the loader's lists are consistent. If the loader has begun to unmap modules, this also sets
// loader_is_unloading().
bool loader_is_consistent();
// While this is true, which is until forget_unloaded(), the list cannot tell which code is still there.
bool loader_is_unloading();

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

}  // namespace luge::runtime
