#include "runtime/x86_64/stub_code.h"

#include "runtime/module_list.h"
#include "runtime/stubs.h"
#include "runtime/x86_64/opcodes.h"

namespace luge::runtime {
namespace {

using channel::UnwindRow;

// Further into a patch site than this, the original bytes are intact.
constexpr uintptr_t kLongestPatchSite = 256;

bool has_code_at(const Module& module, uintptr_t address, size_t size = 1) {
    for (const channel::CodeSegment& segment : module.image->view(module.image->code_segments))
        if (address - module.bias - segment.address <= segment.size - size) return true;
    return false;
}

// The jump or call at a patch site, which leads from the module to a stub.
struct SiteBranch {
    uintptr_t stub;
    uintptr_t end;  // of the bytes that it has replaced
};

SiteBranch site_branch_at(const Module& module, uintptr_t start) {
    uintptr_t branch = start;
    while (has_code_at(module, branch) && read<uint8_t>(branch) == kIgnoredPrefix) branch++;
    const bool is_short = has_code_at(module, start, 2) && read<uint8_t>(start) == kShortJump;
    if (is_short) branch = start + 2 + read<int8_t>(start + 1);
    if (!has_code_at(module, branch, kBranchSize)) return {};
    const auto opcode = read<uint8_t>(branch);
    if ((opcode != kJump && opcode != kCall) || !module.has_stub_at(destination_of(branch))) return {};
    // A call of the program's may lead straight to a counting stub, which then keeps its return address.
    const StubAddress where = find_in_stubs(destination_of(branch));
    if (!where || (opcode == kCall) != (where.row->stack_depth != 0)) return {};
    return {destination_of(branch), is_short ? start + 2 : branch + kBranchSize};
}

// The timed copy serves any call, since its exits have filters.
uintptr_t timed_code_of(uintptr_t stub) {
    const uintptr_t jump = stub - kBranchSize;
    const bool counts = routine_called_before(find_in_stubs(stub), jump) == channel::kChooseRoutine;
    return counts ? destination_of(jump) : stub;
}

// Where the stub has its copy of the instruction at `address`. Returns 0 if the patch site ends before that
// address.
uintptr_t copy_of_displaced(const SiteBranch& site, uintptr_t address) {
    const StubAddress where = find_in_stubs(timed_code_of(site.stub));
    const uintptr_t wanted = address - where.module->bias;
    uintptr_t copy = 0;
    const UnwindRow* row = where.row;
    for (; row != where.rows().end() && row->address >= where.row->address && row->address <= wanted; row++) {
        const unsigned routine = routine_called_before(where, where.start_of(*row));
        if (routine == channel::kChooseRoutine) break;  // the counted copy follows, which has no probes
        // The stubs of the next function are there even if it is not traced.
        if (row != where.row && routine == static_cast<unsigned>(channel::Probe::kEnter) &&
            row[-1].address != where.row->address)
            return 0;
        if (copy == 0 && row->address == wanted && row->stack_depth == 0) copy = where.start_of(*row);
    }
    // A no-op has no copy.
    return copy == 0 && address < site.end && row != where.rows().end() ? where.start_of(*row) : copy;
}

}  // namespace

StubAddress find_in_stubs(uintptr_t address) {
    for (const Module& module : modules()) {
        if (!module.has_stub_at(address)) continue;
        StubAddress where{&module, reinterpret_cast<uintptr_t>(module.stubs.load()), nullptr};
        where.row = where.rows().at_or_before(&UnwindRow::stub_offset, address - where.stubs);
        return where;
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
    return module != nullptr ? site_branch_at(*module, address).stub : 0;
}

uintptr_t address_to_resume_at(uintptr_t address) {
    const Module* module = module_with_code_at(address);
    if (module == nullptr) return address;
    for (uintptr_t start = address; address - start < kLongestPatchSite; start--) {
        const SiteBranch site = site_branch_at(*module, start);
        // A patch site's stub stands for its start, or for what follows its no-ops. An island is no patch
        // site.
        if (site.stub == 0 || find_in_stubs(site.stub).original() - start > kLongestInstruction ||
            address_after_restoring(*module, start) != start)
            continue;
        const uintptr_t copy = start != address ? copy_of_displaced(site, address) : 0;
        return copy != 0 ? copy : address;
    }
    return address;
}

unsigned routine_called_before(const StubAddress& where, uintptr_t address) {
    if (!where.module->has_stub_at(address) || address - where.stubs < channel::kRoutineTableSize ||
        read<uint16_t>(address - kRoutineCallSize) != kCallThroughSlot)
        return kNoRoutine;
    const uintptr_t slot = (address + read<int32_t>(address - 4) - where.stubs) / sizeof(uintptr_t);
    return slot < channel::kRoutines ? slot : kNoRoutine;
}

}  // namespace luge::runtime
