#include "runtime/demotion.h"

#include "runtime/bytes.h"
#include "runtime/code_edit.h"
#include "runtime/connection.h"
#include "runtime/locks.h"
#include "runtime/modules.h"

namespace luge::runtime {
namespace {

std::atomic<uint32_t> demotions_seen;

const channel::Demotion* find_demotion(const channel::Image& image, uint32_t place) {
    uint32_t index = launcher.control->demoted[place] - image.first_function;
    return index < image.demotions.count ? &image.view(image.demotions)[index] : nullptr;
}

void demote(const Module& module, CodeEdit& edit, const channel::Demotion& demotion, uint32_t place) {
    if (demotion.change_count == 0) return;
    uint8_t* stubs = module.stubs.load();
    uintptr_t slot_offset = reinterpret_cast<uintptr_t>(&luge_thread_slots[0]) - thread_pointer();
    store(stubs + demotion.thread_field, static_cast<uint32_t>(slot_offset));
    store(stubs + demotion.counter_field, static_cast<uint32_t>(place * sizeof(uint64_t)));
    store(stubs + demotion.counter_field - channel::kPlaceFieldBeforeCounterField, place + 1);
    for (uint32_t i = 0; i < demotion.change_count; i++) {
        const channel::CodeChange& change =
            module.image->view(module.image->demote)[demotion.first_change + i];
        // A debugger or the program may have changed the bytes since.
        if (edit.fits(change) && !edit.apply(change)) return;
    }
}

}  // namespace

void apply_demotions(Module& module) {
    uint32_t count = launcher.control->demoted_count.load(std::memory_order_acquire);
    uint32_t place = module.demotions_seen;
    while (place < count && find_demotion(*module.image, place) == nullptr) place++;
    if (place < count) {
        CodeEdit edit(module, CodeEdit::Pages::kAsNeeded);
        for (; edit && place < count; place++)
            if (const channel::Demotion* demotion = find_demotion(*module.image, place))
                demote(module, edit, *demotion, place);
    }
    module.demotions_seen = count;
}

void apply_new_demotions() {
    uint32_t count = launcher.control->demoted_count.load(std::memory_order_relaxed);
    if (count == demotions_seen.load(std::memory_order_relaxed) || code_lock().exchange(true)) return;
    if (!loader_is_unloading()) {
        for (Module& module : modules())
            if (module.stubs.load() != nullptr) apply_demotions(module);
        demotions_seen.store(count, std::memory_order_relaxed);
    }
    code_lock().store(false);
}

}  // namespace luge::runtime
