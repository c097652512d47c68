#include "runtime/demotion.h"

#include "runtime/bytes.h"
#include "runtime/call_sites.h"
#include "runtime/chosen_calls.h"
#include "runtime/connection.h"
#include "runtime/locks.h"
#include "runtime/module_list.h"
#include "runtime/ring.h"

namespace luge::runtime {
namespace {

using channel::CodeChange;
using channel::Image;

std::atomic<uint32_t> decisions_seen;  // demotions and removals
bool is_suspended;                     // under the code lock
std::atomic<bool> stays_suspended;

uint32_t value_of(channel::DemotionField::Kind kind, uint32_t counter) {
    using Kind = channel::DemotionField::Kind;
    switch (kind) {
        case Kind::kSlot:
            return reinterpret_cast<uintptr_t>(&luge_thread_slots[0]) - thread_pointer();
        case Kind::kChosen:
            return reinterpret_cast<uintptr_t>(&luge_chosen_call) - thread_pointer();
        case Kind::kCountdown:
            return counter * sizeof(channel::Counter) + offsetof(channel::Counter, tally);
        case Kind::kNoCounter:
            return -(counter + 1);
        default:
            return counter + 1;
    }
}

void demote(const Module& module, CodeEdit& edit, const channel::Demotion& demotion, uint32_t counter) {
    const Image& image = *module.image;
    for (uint32_t index = 0; index < demotion.fields.count; index++) {
        const channel::DemotionField field = image.view(image.demotion_fields)[demotion.fields.first + index];
        if (!edit.set_stub_field(field.stub_offset, value_of(field.kind, counter))) return;
    }
    edit.apply_run(image.view(image.demote), demotion.changes);
}

// Each intermediate state is one that demotion has passed through, so threads may run the code meanwhile.
void undo_demotions(Module& module) {
    const Image& image = *module.image;
    CodeEdit edit(module, CodeEdit::Pages::kAsNeeded);
    for (; module.demotions_seen > 0; module.demotions_seen--) {
        const uint32_t function = launcher.control->demoted[module.demotions_seen - 1] - image.first_function;
        if (function >= image.demotions.count) continue;
        const channel::ChangeRun run = image.view(image.demotions)[function].changes;
        for (uint32_t index = run.first + run.count; index > run.first; index--) {
            const CodeChange& done = image.view(image.demote)[index - 1];
            CodeChange back{done.address, done.size, done.in_stubs, done.after_field, done.before_field};
            copy_bytes(back.before, done.after, sizeof back.before);
            copy_bytes(back.after, done.before, sizeof back.after);
            if (edit.fits(back)) edit.apply(back);
        }
    }
}

// Goes through the ids from `seen` on, and acts on those that the module has an element for.
template <typename Element, typename Act>
void catch_up(const Module& module, const uint32_t* ids, uint32_t& seen, const std::atomic<uint32_t>& listed,
              channel::ImageArray<Element> elements, Act act) {
    for (const uint32_t count = listed.load(std::memory_order_acquire); seen < count; seen++) {
        const uint32_t index = ids[seen] - module.image->first_function;
        if (index < elements.count) act(module.image->view(elements)[index], seen);
    }
}

}  // namespace

void apply_demotions(Module& module, CodeEdit& edit) {
    const channel::Control& control = *launcher.control;
    const Image& image = *module.image;
    if (!is_suspended)
        catch_up(module, control.demoted, module.demotions_seen, control.demoted_count, image.demotions,
                 [&](const channel::Demotion& demotion, uint32_t counter) {
                     demote(module, edit, demotion, counter);
                 });
    catch_up(module, control.removed, module.removals_seen, control.removed_count, image.removals,
             [&](channel::ChangeRun run, uint32_t) { edit.apply_run(image.view(image.remove), run); });
}

void remove_probes(const Module& module) {
    const Image& image = *module.image;
    CodeEdit edit(module, CodeEdit::Pages::kAsNeeded);
    for (channel::ChangeRun run : image.view(image.removals)) edit.apply_run(image.view(image.remove), run);
}

void apply_new_demotions(ThreadSlot& slot) {
    const uint32_t removed = launcher.control->removed_count.load(std::memory_order_relaxed);
    const uint32_t count = removed + launcher.control->demoted_count.load(std::memory_order_relaxed);
    if (count == decisions_seen.load(std::memory_order_relaxed) || !code_lock().try_lock()) return;
    const channel::Waited waited{launcher.read_clock()};
    if (!loader_is_unloading()) {
        for (Module& module : modules()) {
            if (!module.is_patched) continue;
            CodeEdit edit(module, CodeEdit::Pages::kAsNeeded);
            apply_demotions(module, edit);
        }
        decisions_seen.store(count, std::memory_order_relaxed);
    }
    code_lock().unlock();
    // Only a recording with a budget removes probes, and the time that this takes counts against that budget.
    if (removed != 0) send(slot, channel::MessageType::kWaitedForPlans, waited);
}

void suspend_demotions() {
    constexpr int kMostPauses = 20'000;
    for (int pause = 0; pause < kMostPauses; pause++, pause_briefly()) {
        const Locked locked(code_lock());
        is_suspended = true;
        if (loader_is_unloading()) continue;
        restore_calls();
        for (Module& module : modules())
            if (module.is_patched) undo_demotions(module);
        return;
    }
}

void resume_demotions() {
    const Locked locked(code_lock());
    is_suspended = stays_suspended.load();
    forget_demotions();
}

void suspend_demotions_for_good() {
    stays_suspended.store(true);
    suspend_demotions();
}

bool demotions_are_suspended() { return is_suspended; }

void forget_demotions() { decisions_seen.store(0); }

}  // namespace luge::runtime
