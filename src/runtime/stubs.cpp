#include "runtime/stubs.h"

#include "channel/debugger_file.h"
#include "runtime/bytes.h"
#include "runtime/heap/sampling.h"
#include "runtime/loader.h"
#include "runtime/system.h"
#include "runtime/x86_64/machine.h"
#include "runtime/x86_64/opcodes.h"
#include "runtime/xray_sleds.h"

namespace luge::runtime {
namespace {

constexpr uintptr_t kReach = 0x7ff00000;  // of a 32-bit displacement, less a margin
constexpr uintptr_t kSearchStep = 1 << 20;
constexpr uintptr_t kNullPointerRange = 1 << 20;

// One call copies a run of pages sooner than a fault for each does. Under a filter, sys() might write
// to the pages instead, which is harmless only to fresh ones.
void copy_pages_early(uintptr_t start, size_t size) {
    if (!has_filters.load()) raw_syscall(SYS_madvise, start, size, MADV_POPULATE_WRITE);
}

// Moves the start of the `brk` heap up, as address randomisation does. The C library must not have learnt
// where it starts.
bool move_heap_start(uintptr_t until) {
    const auto* known_break = static_cast<const uintptr_t*>(definition_in_c_library("__curbrk"));
    const long start = sys(SYS_brk, 0);
    return known_break != nullptr && *known_break == 0 && start > 0 &&
           static_cast<uintptr_t>(sys(SYS_brk, until)) == until &&
           sys(SYS_munmap, whole_pages(start), until - whole_pages(start)) == 0;
}

uint8_t* map_within_reach(uintptr_t low, uintptr_t high, size_t size) {
    auto try_at = [&](uintptr_t where, int flags) -> uint8_t* {
        uint8_t* memory = map_private(size, where, flags | MAP_POPULATE);
        auto start = reinterpret_cast<uintptr_t>(memory);
        if (memory == nullptr || (start + kReach > high && start + size < low + kReach)) return memory;
        sys(SYS_munmap, memory, size);
        return nullptr;
    };
    // A program at a low fixed address has null pointers below it, and above it a heap that `sbrk` may grow
    // without end. There is usually a random gap before that heap, or one can be made. The last resort is as
    // far up as stubs reach, short of AddressSanitizer's shadow. Anything else has room below.
    bool at_low_address = low < kReach;
    if (at_low_address) {
        const uintptr_t gap = whole_pages(high) + kPageSize;
        const uintptr_t gap_end = gap + size + kPageSize;
        const bool has_gap = gap_end <= static_cast<uintptr_t>(sys(SYS_brk, 0));
        uint8_t* memory = has_gap ? try_at(gap, MAP_FIXED_NOREPLACE) : nullptr;
        if (memory == nullptr && low >= kNullPointerRange + size + kPageSize)
            memory = try_at(whole_pages(low) - size - kPageSize, MAP_FIXED_NOREPLACE);
        if (memory == nullptr && !has_gap && is_booting && move_heap_start(gap_end))
            memory = try_at(gap, MAP_FIXED_NOREPLACE);
        if (memory != nullptr) return memory;
    }
    uintptr_t first = (at_low_address ? kReach : low) - size;
    if (uint8_t* memory = try_at(first, 0)) return memory;
    for (uintptr_t where = first; where + kReach > high && where > kSearchStep; where -= kSearchStep)
        if (uint8_t* memory = try_at(where, MAP_FIXED_NOREPLACE)) return memory;
    for (uintptr_t where = whole_pages(high); where + size < low + kReach; where += kSearchStep)
        if (uint8_t* memory = try_at(where, MAP_FIXED_NOREPLACE)) return memory;
    return nullptr;
}

static_assert(sizeof(Routines) + 2 * sizeof(uintptr_t) <= channel::kDebuggerFileOffset);

void set_routines(uint8_t* stubs, const Routines& routines) {
    for (unsigned kind = 0; kind < channel::kRoutines; kind++)
        reinterpret_cast<volatile uintptr_t*>(stubs)[kind] = routines.by_probe[kind];
}

void fill_stubs(uint8_t* stubs, const Module& module) {
    const channel::Image& image = *module.image;
    copy_many_bytes(stubs, image.view(image.stubs).begin(), image.stubs.count);
    store(stubs + sizeof(Routines), module.bias + image.low_address);
    store(stubs + sizeof(Routines) + sizeof(uintptr_t), uintptr_t{image.high_address - image.low_address});
    uintptr_t distance = reinterpret_cast<uintptr_t>(stubs) - module.bias;
    for (uint32_t field : image.view(image.relative_fields))
        store(stubs + field, static_cast<uint32_t>(load<uint32_t>(stubs + field) - distance));
    for (uint32_t field : image.view(image.absolute_fields))
        store(stubs + field, load<uint64_t>(stubs + field) + module.bias);
    if (!image.is_allocator) return;
    for (const channel::DemotionField field : image.view(image.demotion_fields))
        if (field.kind >= channel::DemotionField::Kind::kBytesToSample)
            store(stubs + field.stub_offset, heap_filter_field(field.kind));
}

channel::Image::View<channel::CodeChange> changes_of(const channel::Image& image,
                                                     const channel::Installation& installation) {
    return {image.view(image.install).begin() + installation.changes.first, installation.changes.count};
}

bool is_still_needed(const channel::Image& image, const CodeEdit& edit,
                     const channel::Installation& installation) {
    for (uint32_t index = installation.first_dependant; index <= installation.last_dependant; index++) {
        for (const channel::CodeChange& change : changes_of(image, image.view(image.installations)[index]))
            if (change.in_stubs == 0 && edit.is_overwritten(change)) return true;
    }
    return false;
}

}  // namespace

bool patch_code(Module& module, CodeEdit& edit, channel::PatchFailure& failure) {
    const channel::Image& image = *module.image;
    failure = channel::PatchFailure::kCodeNotWritable;
    if (!edit) return false;
    for (const channel::AddressRange& pages : image.view(image.patched_pages))
        copy_pages_early(module.bias + pages.address, pages.size);
    failure = channel::PatchFailure::kCodeDiffers;
    if (!edit.all_fit(image.view(image.install))) return false;
    failure = channel::PatchFailure::kCodeNotWritable;
    if (!move_sleds(module)) return false;
    edit.apply_all(image.view(image.install));
    edit.apply_all(image.view(image.silence));
    return module.is_patched = true;
}

// Whatever demotion and removal have changed lies within the bytes that were patched at first. A function in
// which the program has written over those only loses its probes. Its stubs must stay, since the program may
// have kept the jump that it found, to call the original or to put it back.
void restore_code(Module& module) {
    CodeEdit edit(module, CodeEdit::Pages::kAll);
    if (!edit) return;
    const channel::Image& image = *module.image;
    for (uint32_t index = 0; index < image.installations.count; index++) {
        const channel::Installation& installation = image.view(image.installations)[index];
        if (is_still_needed(image, edit, installation)) {
            module.keeps_stubs = true;
            if (index < image.removals.count)
                edit.apply_run(image.view(image.remove), image.view(image.removals)[index]);
            continue;
        }
        for (const channel::CodeChange& change : changes_of(image, installation))
            if (change.in_stubs == 0) edit.undo(change);
    }
    move_sleds_back(module);
    module.is_patched = false;
}

uintptr_t address_after_patching(const Module& module, uintptr_t address) {
    const channel::Image& image = *module.image;
    const auto* copy = image.view(image.copies).at_or_before(&channel::Copy::address, address - module.bias);
    return copy != nullptr && module.bias + copy->address == address
               ? reinterpret_cast<uintptr_t>(module.stubs.load()) + copy->stub_offset
               : address;
}

uintptr_t address_after_restoring(const Module& module, uintptr_t address) {
    const channel::Image& image = *module.image;
    const auto* island =
        image.view(image.islands).at_or_before(&channel::Island::address, address - module.bias);
    if (island == nullptr || module.bias + island->address != address) return address;
    // Unless its function is traced, the original code is still there.
    return read<uint8_t>(address) == kJump && module.has_stub_at(destination_of(address))
               ? module.bias + island->origin
               : address;
}

void map_stubs(Module& module, const Routines& routines) {
    const channel::Image& image = *module.image;
    module.stubs_size = whole_pages(image.stubs.count);
    uint8_t* stubs = map_within_reach(module.bias + image.low_address, module.bias + image.high_address,
                                      module.stubs_size);
    if (stubs == nullptr) return;
    fill_stubs(stubs, module);
    show_to_debugger(module.debugger_entry, stubs);
    set_routines(stubs, routines);
    module.stubs.store(stubs);
}

void remove_stubs(Module& module) {
    hide_from_debugger(module.debugger_entry);
    module.is_patched = module.keeps_stubs = false;
    if (uint8_t* stubs = module.stubs.exchange(nullptr)) sys(SYS_munmap, stubs, module.stubs_size);
}

void change_routines(const Module& module, const Routines& routines) {
    uint8_t* stubs = module.stubs.load();
    if (sys(SYS_mprotect, stubs, kPageSize, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return;
    set_routines(stubs, routines);
    sys(SYS_mprotect, stubs, kPageSize, PROT_READ | PROT_EXEC);
}

}  // namespace luge::runtime
