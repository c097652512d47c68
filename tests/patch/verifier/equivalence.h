// Whether an instruction in a stub does what an original one does.
#pragma once

#include "patch/verifier/disassembly.h"

namespace luge::verifier {

// For any but a direct branch: the same bytes, but for a displacement that names the same address.
inline bool is_copy_of(const Decoded& copy, const Decoded& original) {
    if (copy.info.length != original.info.length) return false;
    bool relative = (original.info.attributes & ZYDIS_ATTRIB_IS_RELATIVE) != 0;
    size_t field = original.info.raw.disp.offset;
    for (size_t index = 0; index < copy.bytes.size(); index++)
        if (copy.bytes[index] != original.bytes[index] && !(relative && index - field < 4)) return false;
    return !relative ||
           copy.end() + copy.info.raw.disp.value == original.end() + original.info.raw.disp.value;
}

// Whether the first operands have the same value, when the copy runs with a stack `depth` bytes deeper.
inline bool has_operand_of(const Decoded& copy, const Decoded& original, int64_t depth) {
    const ZydisDecodedOperandMem* ours = copy.memory_at(0);
    const ZydisDecodedOperandMem* theirs = original.memory_at(0);
    if (!ours || !theirs) return !ours && !theirs && copy.register_at(0) == original.register_at(0);
    auto segment = [](const ZydisDecodedOperandMem* memory) {
        return memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS
                   ? memory->segment
                   : ZYDIS_REGISTER_NONE;
    };
    if (ours->base != theirs->base || ours->index != theirs->index || ours->scale != theirs->scale ||
        segment(ours) != segment(theirs))
        return false;
    if (ours->base == ZYDIS_REGISTER_RIP) return copy.relative_address(0) == original.relative_address(0);
    return ours->disp.value == theirs->disp.value + (ours->base == ZYDIS_REGISTER_RSP ? depth : 0);
}

}  // namespace luge::verifier
