// This is jump threading: the call's target must reach the counting stub by jumps alone, none of which
// changes again. The call keeps its address and size, and so its return address.
#include "runtime/call_sites.h"

#include <algorithm>

#include "channel/record.h"
#include "runtime/bytes.h"
#include "runtime/code_edit.h"
#include "runtime/demotion.h"
#include "runtime/locks.h"
#include "runtime/module_list.h"
#include "runtime/x86_64/opcodes.h"

namespace luge::runtime {
namespace {

// A change costs as much as some ten thousand jumps, so the chosen call must stand for many calls (2^shift).
// The first few hundred changes are made on less evidence: they cost little together, and are all that most
// programs need.
constexpr uint32_t kFirstShift = 10;
constexpr uint32_t kLastShift = 15;
constexpr uint32_t kChangesPerShift = 96;

constexpr uint32_t kMostChanges = 4096;

struct Change {
    uintptr_t call;
    int32_t before;  // its displacement
    int32_t after;
};
Change changes[kMostChanges];
std::atomic<uint32_t> changes_made;
std::atomic<bool> program_edits_code;

uint32_t least_shift() {
    return std::min(kFirstShift + changes_made.load(std::memory_order_relaxed) / kChangesPerShift,
                    kLastShift);
}

constexpr uintptr_t kCacheLine = 64;
constexpr uint8_t kFieldSize = 4;

uintptr_t after_endbr(uintptr_t code) {
    return read<uint8_t>(code) == (kEndbr64 & 0xff) && read<uint32_t>(code) == kEndbr64 ? code + 4 : code;
}

bool lies_in(const Module& module, channel::ImageArray<channel::AddressRange> ranges, uintptr_t address) {
    const uintptr_t offset = address - module.bias;
    const auto* range = module.image->view(ranges).at_or_before(&channel::AddressRange::address, offset);
    return range != nullptr && offset - range->address < range->size;
}

// Where a PLT entry leads if the loader has bound it for good, or 0.
uintptr_t through_plt(const Module& module, uintptr_t entry) {
    uintptr_t jump = after_endbr(entry);
    if (read<uint8_t>(jump) == kBoundPrefix) jump++;
    if (read<uint16_t>(jump) != kJumpThroughSlot) return 0;
    const uintptr_t slot = jump + 2 + kFieldSize + read<int32_t>(jump + 2);
    return lies_in(module, module.image->bound_slots, slot) ? read<uintptr_t>(slot) : 0;
}

bool leads_to(const Module& module, uintptr_t target, uintptr_t counting_stub) {
    if (lies_in(module, module.image->plt, target)) target = through_plt(module, target);
    if (!lies_in(module, module.image->traced_code, target)) return false;
    uintptr_t jump = after_endbr(target);
    if (read<uint8_t>(jump) == kShortJump) jump += 2 + read<int8_t>(jump + 1);
    if (read<uint8_t>(jump) != kJump) return false;
    // If one store could not change the entry, its first stub starts with the jump.
    const uintptr_t stub = destination_of(jump);
    return stub == counting_stub || (module.has_stub_at(stub) && read<uint8_t>(stub) == kJump &&
                                     destination_of(stub) == counting_stub);
}

bool can_shorten(const Module& module, uintptr_t call, uintptr_t counting_stub) {
    return call % kCacheLine + kBranchSize <= kCacheLine &&
           lies_in(module, module.image->traced_code, call) && read<uint8_t>(call) == kCall &&
           leads_to(module, destination_of(call), counting_stub);
}

bool overlaps_patched_code(uintptr_t start, size_t size) {
    for (const Module& module : modules()) {
        if (module.stubs.load() == nullptr || !module.overlaps(start, size)) continue;
        for (const channel::CodeSegment& segment : module.image->view(module.image->code_segments))
            if (const uintptr_t code = module.bias + segment.address;
                start < code + segment.size && code < start + size)
                return true;
    }
    return false;
}

void retarget(const Module& module, uintptr_t call, int32_t displacement) {
    channel::CodeChange change{.address = static_cast<uint32_t>(call + 1 - module.bias),
                               .size = kFieldSize,
                               .before_field = channel::kNoField,
                               .after_field = channel::kNoField};
    store(change.after, displacement);
    CodeEdit(module, CodeEdit::Pages::kAsNeeded).apply(change);
}

}  // namespace

void shorten_call(const SavedRegisters& registers) {
    const uint32_t shift = channel::ChosenCall::from(registers.payload).shift;
    // Code that was entered by a jump may have nothing above its stack pointer.
    if (shift < least_shift() || shift > channel::ChosenCall::kMostShift || registers.stack() % 16 != 8 ||
        changes_made.load(std::memory_order_relaxed) == kMostChanges ||
        program_edits_code.load(std::memory_order_relaxed))
        return;
    // The stub code that times a chosen call ends in one jump, which the counting stub follows.
    const uintptr_t counting_stub = registers.stub_address + kBranchSize;
    const uintptr_t call = registers.return_address() - kBranchSize;
    for (const Module& module : modules()) {
        if (!module.has_stub_at(counting_stub)) continue;
        if (!can_shorten(module, call, counting_stub)) return;
        const SignalsBlocked blocked;
        if (!code_lock().try_lock()) return;
        const Change change{call, read<int32_t>(call + 1),
                            static_cast<int32_t>(counting_stub - (call + kBranchSize))};
        if (changes_made.load() < kMostChanges && !demotions_are_suspended() && !program_edits_code.load() &&
            change.before != change.after) {
            // A change that the program's sandbox forbids counts too, so that the attempts come to an end.
            changes[changes_made.fetch_add(1)] = change;
            retarget(module, call, change.after);
        }
        return code_lock().unlock();
    }
}

void restore_calls() {
    for (uint32_t left = changes_made.exchange(0); left > 0; left--) {
        const Change& change = changes[left - 1];
        for (const Module& module : modules()) {
            if (module.is_patched && module.has_stub_at(change.call + kBranchSize + change.after) &&
                lies_in(module, module.image->traced_code, change.call) &&
                read<int32_t>(change.call + 1) == change.after)
                retarget(module, change.call, change.before);
        }
    }
}

void before_mprotect(const SavedRegisters& registers) {
    if ((registers.rdx & PROT_WRITE) == 0 || program_edits_code.load() ||
        !overlaps_patched_code(registers.rdi, registers.rsi))
        return;
    const SignalsBlocked blocked;
    const Locked locked(code_lock());
    if (!loader_is_unloading()) restore_calls();
    program_edits_code.store(true);
}

}  // namespace luge::runtime
