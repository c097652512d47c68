// Shows the stubs to a debugger, in a core file too, through gdb's interface for generated code.
// The caller holds the code lock.
#pragma once

#include <cstdint>

namespace luge::runtime {

// gdb's `jit_code_entry`.
struct DebuggerEntry {
    DebuggerEntry* next;
    DebuggerEntry* previous;
    const uint8_t* file;  // null unless the entry is in the debugger's list
    uint64_t size;
};

// The stubs must still be writable.
void show_to_debugger(DebuggerEntry& entry, uint8_t* stubs);
void hide_from_debugger(DebuggerEntry& entry);

}  // namespace luge::runtime
