// Works out from a parameter's DWARF location where its argument is at the function's entry.
#pragma once

#include "binary/x86_64/prologue.h"

namespace luge::binary {

class ParameterLocator {
public:
    // `code` is the function's, from its entry at `address` on.
    ParameterLocator(Dwarf_Die function, uint64_t address, Bytes code, bool is_optimised, bool is_from_llvm);

    Object locate(Dwarf_Die parameter, uint64_t size) const;
    // The bytes of `located`, and those of `conventional` that are in registers which the function reads.
    Object with_used_registers(const Object& located, const Object& conventional, uint64_t size) const;
    // Whether the object lies among the arguments on the stack, in a slot that the function itself fills.
    bool is_overwritten(const Object& object) const;
    // Whether it lies there, and no instruction refers to it.
    bool is_unused_on_stack(const Object& object, uint64_t size) const;

private:
    class Evaluation;

    Object frame_base() const;

    Dwarf_Die function_;
    uint64_t address_;
    Bytes code_;
    bool is_optimised_;
    bool is_from_llvm_;
    Prologue prologue_;
};

}  // namespace luge::binary
