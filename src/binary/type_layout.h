// What a DWARF type is made of, as far as passing it to a function is concerned.
#pragma once

#include "binary/debug_info.h"
#include "binary/prototype.h"

namespace luge::binary {

struct TypeLayout {
    struct Member {
        Scalar scalar;  // its name is empty, or like `.x`
        uint64_t offset = 0;
        bool is_shown = true;
    };

    uint64_t size = 0;
    std::vector<Member> members;   // of a type that is small enough for registers
    bool has_wide_real = false;    // a long double, which goes on the stack
    bool is_by_reference = false;  // copying it takes a constructor
    bool is_known = true;
};

// The layout of a parameter's type, or of a function's result. Its size is 0 for void.
TypeLayout layout_of_type_of(Dwarf_Die entry);

}  // namespace luge::binary
