// Reads the stubs and the patched code in memory, to tell which of the program's instructions they stand for.
// It takes no lock, so a signal handler may ask.
#pragma once

#include "runtime/patched_module.h"

namespace luge::runtime {

inline constexpr uintptr_t kLongestInstruction = 15;

// An address in a module's stubs, with the unwind row that covers it. It is false for any other address.
struct StubAddress {
    const Module* module;
    uintptr_t stubs;
    const channel::UnwindRow* row;

    explicit operator bool() const { return row != nullptr; }
    uintptr_t original() const { return module->bias + row->address; }
    uintptr_t start_of(const channel::UnwindRow& other) const { return stubs + other.stub_offset; }
    auto rows() const { return module->image->view(module->image->unwind_rows); }
};

StubAddress find_in_stubs(uintptr_t address);
// Null unless the address lies in the code of a patched module.
const Module* module_with_code_at(uintptr_t address);
// The stub to which the code at that address leads, if Luge has put that jump or call there; or 0.
uintptr_t stub_behind(uintptr_t address);
// Where a thread can run the program's instruction at that address: there, or at its copy if it is displaced.
uintptr_t address_to_resume_at(uintptr_t address);

inline constexpr uintptr_t kRoutineCallSize = 6;
inline constexpr unsigned kNoRoutine = channel::kRoutines;
// The routine whose call ends at that address of the same stubs.
unsigned routine_called_before(const StubAddress& where, uintptr_t address);

}  // namespace luge::runtime
