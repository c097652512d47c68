// What DWARF tells of how a function was compiled, as far as that decides where its arguments are.
#pragma once

#include "binary/debug_info.h"

namespace luge::binary {

struct Compiler {
    enum class Language : uint8_t { kOther, kC, kFortran, kRust };  // C stands for C++ too

    Language language = Language::kOther;
    bool is_llvm = false;
    bool is_optimising = false;
    // LLVM before version 15 drops unused parameters and results of its own functions without a sign.
    bool marks_changed_functions = true;
    bool lacks_prototype = false;  // the function is defined in the style of the first C
};

Compiler compiler_of(Dwarf_Die function, DebugInfo& debug_info);
Compiler::Language language_of(Dwarf_Die function);

// The entry that has all that the instances of a function or a parameter share; or else the entry itself.
Dwarf_Die origin_of(Dwarf_Die entry);

}  // namespace luge::binary
