// The hooks at the program's own system calls; see channel/own_call.h.
#pragma once

#include "channel/own_call.h"
#include "channel/probe.h"
#include "runtime/x86_64/machine.h"

namespace luge::runtime {

inline bool is_before_own_call(const SavedRegisters& registers) {
    return registers.kind == static_cast<uint64_t>(channel::Probe::kHook) &&
           registers.payload == channel::hook_payload(channel::kOwnCallHook, false);
}

void before_own_call(SavedRegisters& registers);
// Runs only if the system call's result is not 0.
void after_own_call(SavedRegisters& registers);

}  // namespace luge::runtime
