// The function under check, with all that the checks need to know of its module.
#pragma once

#include <algorithm>

#include "patch/verifier/original_code.h"
#include "patch/verifier/patched_code.h"

namespace luge::verifier {

struct Subject {
    const OriginalCode& original;
    const PatchedCode& patched;
    const patch::Plan& plan;
    const patch::PlannedFunction& function;
    std::vector<patch::CodeRange> ranges;  // with its parts

    bool contains(uint64_t address) const {
        return std::ranges::any_of(
            ranges, [&](patch::CodeRange range) { return address - range.address < range.size; });
    }
    uint32_t id() const { return PatchedCode::kFirstId + (&function - plan.functions.data()); }
    Decoded original_at(uint64_t address) const { return {original.file().bytes_at(address), address}; }

    // Whether the runtime is going to fill in the four bytes at that address in this way.
    bool has_field(uint64_t at, channel::DemotionField::Kind kind) const {
        return std::ranges::any_of(
            function.demotion_fields.of(plan.demotion_fields), [&](channel::DemotionField field) {
                return patched.stubs_address() + field.stub_offset == at && field.kind == kind;
            });
    }
    bool has_displacement(const Decoded& instruction, channel::DemotionField::Kind kind) const {
        return instruction.info.raw.disp.size == 32 &&
               has_field(instruction.address + instruction.info.raw.disp.offset, kind);
    }
    // Nothing is kept below the stack pointer when such a function begins or returns.
    bool is_certainly_called() const {
        return std::ranges::count(original.targets_in({function.address, 1}), Target::Way::kCertain,
                                  &Target::way) != 0;
    }

    void expect_row(uint64_t at, uint64_t address, int64_t depth) const {
        const channel::UnwindRow& row = patched.row_at(at);
        if (row.address != address || row.stack_depth != depth)
            throw Fault("the unwind row for {:#x} says {:#x} at depth {}, but it is {:#x} at depth {}", at,
                        row.address, row.stack_depth, address, depth);
    }
};

}  // namespace luge::verifier
