// Unwinds out of a routine of probes.S or gate.S, by the runtime's own unwind table.
#pragma once

#include <cstdint>

namespace luge::runtime {

// Each number is a distance below the CFA, which is the stack pointer before the stub's call; or 0 for none.
struct RoutineFrame {
    uintptr_t routine;  // 0 if the address has no rules, or some that those routines do not use
    uint32_t stack_pointer;
    uint32_t rcx;  // a routine changes only %rcx and %rbx before it has taken all its stack
    uint32_t rbx;
};

RoutineFrame frame_of_routine(uintptr_t address);

}  // namespace luge::runtime
