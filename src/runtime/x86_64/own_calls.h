// The hooks at the program's own system calls; see channel/own_call.h.
#pragma once

#include "channel/own_call.h"
#include "channel/probe.h"
#include "runtime/x86_64/machine.h"

namespace luge::runtime {

inline bool is_before_legacy_call(const SavedRegisters& registers) {
    return registers.payload == channel::hook_payload(channel::kLegacyCallHook, false);
}

inline bool is_before_own_call(const SavedRegisters& registers) {
    return registers.kind == static_cast<uint64_t>(channel::Probe::kHook) &&
           (registers.payload == channel::hook_payload(channel::kOwnCallHook, false) ||
            is_before_legacy_call(registers));
}

// The number on x86-64 of the own call that comes next.
inline uint32_t own_call_number(const SavedRegisters& registers) {
    const auto number = static_cast<uint32_t>(registers.rax);
    return is_before_legacy_call(registers) ? channel::native_number(number) : number;
}

void before_own_call(SavedRegisters& registers);
void before_legacy_call(SavedRegisters& registers);
// Runs only if the system call's result is not 0.
void after_own_call(SavedRegisters& registers);

}  // namespace luge::runtime
