#include "runtime/x86_64/stub_code.h"

#include "runtime/module_list.h"
#include "runtime/stubs.h"
#include "runtime/x86_64/opcodes.h"

namespace luge::runtime {
namespace {

using channel::UnwindRow;

// Further into a window than this, the original bytes are intact.
constexpr uintptr_t kLongestWindow = 256;

bool has_code_at(const Module& module, uintptr_t address, size_t size = 1) {
    for (const channel::CodeSegment& segment : module.image->view(module.image->code_segments))
        if (address - module.bias - segment.address <= segment.size - size) return true;
    return false;
}

// What leads from the module to a stub.
struct WayIn {
    uintptr_t stub;
    uintptr_t end;  // of the bytes that it has replaced
};

WayIn way_in_at(const Module& module, uintptr_t start) {
    uintptr_t branch = start;
    while (has_code_at(module, branch) && read<uint8_t>(branch) == kIgnoredPrefix) branch++;
    const bool is_short = has_code_at(module, start, 2) && read<uint8_t>(start) == kShortJump;
    if (is_short) branch = start + 2 + read<int8_t>(start + 1);
    if (!has_code_at(module, branch, kBranchSize)) return {};
    const auto opcode = read<uint8_t>(branch);
    if ((opcode != kJump && opcode != kCall) || !module.has_stub_at(destination_of(branch))) return {};
    // A call of the program's may lead straight to a counting stub, which then keeps its return address.
    const StubPlace place = place_in_stubs(destination_of(branch));
    if (!place || (opcode == kCall) != (place.row->stack_depth != 0)) return {};
    return {destination_of(branch), is_short ? start + 2 : branch + kBranchSize};
}

// The timed copy serves any call, since its exits have filters.
uintptr_t timed_code_of(uintptr_t stub) {
    const uintptr_t jump = stub - kBranchSize;
    const bool counts = routine_called_before(place_in_stubs(stub), jump) == channel::kChooseRoutine;
    return counts ? destination_of(jump) : stub;
}

// Returns 0 if the window ends before that address.
uintptr_t copy_in_window(const WayIn& way_in, uintptr_t address) {
    const StubPlace place = place_in_stubs(timed_code_of(way_in.stub));
    const uintptr_t wanted = address - place.module->bias;
    uintptr_t copy = 0;
    const UnwindRow* row = place.row;
    for (; row != place.rows().end() && row->address >= place.row->address && row->address <= wanted; row++) {
        const unsigned routine = routine_called_before(place, place.start_of(*row));
        if (routine == channel::kChooseRoutine) break;  // the counted copy follows, which has no probes
        // The stubs of the next function are there even if it is not traced.
        if (row != place.row && routine == static_cast<unsigned>(channel::Probe::kEnter) &&
            row[-1].address != place.row->address)
            return 0;
        if (copy == 0 && row->address == wanted && row->stack_depth == 0) copy = place.start_of(*row);
    }
    // A no-op has no copy.
    return copy == 0 && address < way_in.end && row != place.rows().end() ? place.start_of(*row) : copy;
}

}  // namespace

StubPlace place_in_stubs(uintptr_t address) {
    for (const Module& module : modules()) {
        if (!module.has_stub_at(address)) continue;
        StubPlace place{&module, reinterpret_cast<uintptr_t>(module.stubs.load()), nullptr};
        place.row = place.rows().at_or_before(&UnwindRow::stub_offset, address - place.stubs);
        return place;
    }
    return {};
}

const Module* module_with_code_at(uintptr_t address) {
    for (const Module& module : modules())
        if (module.stubs.load() != nullptr && module.is_patched && module.overlaps(address, 1) &&
            has_code_at(module, address))
            return &module;
    return nullptr;
}

uintptr_t stub_behind(uintptr_t address) {
    const Module* module = module_with_code_at(address);
    return module != nullptr ? way_in_at(*module, address).stub : 0;
}

uintptr_t place_to_go_on(uintptr_t address) {
    const Module* module = module_with_code_at(address);
    if (module == nullptr) return address;
    for (uintptr_t start = address; address - start < kLongestWindow; start--) {
        const WayIn way_in = way_in_at(*module, start);
        // A window's stub stands for its start, or for what follows its no-ops. An island is no window.
        if (way_in.stub == 0 || place_in_stubs(way_in.stub).original() - start > kLongestInstruction ||
            place_after_restoring(*module, start) != start)
            continue;
        const uintptr_t copy = start != address ? copy_in_window(way_in, address) : 0;
        return copy != 0 ? copy : address;
    }
    return address;
}

unsigned routine_called_before(const StubPlace& place, uintptr_t address) {
    if (!place.module->has_stub_at(address) || address - place.stubs < channel::kRoutineTableSize ||
        read<uint16_t>(address - kRoutineCallSize) != kCallThroughSlot)
        return kNoRoutine;
    const uintptr_t slot = (address + read<int32_t>(address - 4) - place.stubs) / sizeof(uintptr_t);
    return slot < channel::kRoutines ? slot : kNoRoutine;
}

}  // namespace luge::runtime
