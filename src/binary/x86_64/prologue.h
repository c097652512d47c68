// Follows the start of a function, to learn where it moves its arguments.
//
// DWARF often gives only the slot of the frame that a parameter is going to have. The code that fills the
// slot tells where the argument arrives, whatever the language and its convention.
#pragma once

#include <algorithm>
#include <map>

#include "binary/elf_file.h"
#include "binary/x86_64/calling_convention.h"

namespace luge::binary {

class Prologue {
public:
    // Goes through `code`, which starts at the function's entry, up to the offset `until` or the first
    // branch.
    Prologue(Bytes code, bool is_optimised, uint64_t until = UINT64_MAX);

    bool has_reached_its_end() const { return has_reached_end_; }
    // What a register holds where it stopped.
    Object in_register(uint64_t dwarf_number) const;
    // What the stack pointer or the frame pointer holds in the function's body.
    Object in_settled_register(uint64_t dwarf_number) const;
    // What was first stored in the frame there. In any other memory, what is there at the entry.
    Object first_at(const Pointer& address, uint64_t size) const;
    // Whether any instruction of the function names an address among these bytes of the stack.
    bool refers_to(const Pointer& address, uint64_t size) const;
    // Whether the code has read that integer register before it changed it.
    bool has_used(Register argument) const { return std::ranges::count(used_, argument) > 0; }
    bool has_stored_at(const Pointer& address) const { return first_stores_.contains(slot_of(address)); }

private:
    class Machine;
    using Slot = std::pair<Register::Bank, int32_t>;

    static Slot slot_of(const Pointer& address) { return {address.base.bank, address.offset}; }

    Bytes code_;
    std::array<Object, kDwarfRegisters> registers_;
    std::map<Slot, Object::Byte> first_stores_;
    std::vector<Register> used_;
    Object settled_stack_pointer_;
    Object settled_frame_pointer_;
    bool has_reached_end_ = false;
};

}  // namespace luge::binary
