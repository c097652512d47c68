// The interface between fault_entry.S and fault_handlers.cpp.
#pragma once

#define LUGE_FAULT_ENTRIES 256
#define LUGE_FAULT_ENTRY_SIZE 8

#ifndef __ASSEMBLER__
#include <ucontext.h>

#include <atomic>
#include <csignal>
#include <cstdint>

namespace luge::runtime {

extern "C" {
[[gnu::visibility("hidden")]] extern const uint8_t luge_fault_entries[];
// Where a handler returns to, in place of the C library's call of sigreturn.
[[gnu::visibility("hidden")]] extern const uint8_t luge_fault_return[];
// Added to the negative offset at which the slow path touches the stack before it blocks signals.
[[gnu::visibility("hidden")]] extern std::atomic<intptr_t> luge_stack_margin;

// Returns the handler to jump to, or 0 if the signal was not for the program.
uintptr_t luge_before_fault(int signal, siginfo_t* info, ucontext_t* context, size_t index,
                            uintptr_t* return_address);
// Returns where the handler would have returned to.
uintptr_t luge_after_fault(ucontext_t* context);
}

// Whether the arguments lie as the kernel lays them out for a handler.
inline bool is_signal_frame(const uintptr_t* return_address, const siginfo_t* info,
                            const ucontext_t* context) {
    const auto start = reinterpret_cast<uintptr_t>(return_address + 1);
    return reinterpret_cast<uintptr_t>(context) == start &&
           reinterpret_cast<uintptr_t>(info) == start + offsetof(ucontext_t, uc_sigmask) + sizeof(uint64_t);
}

}  // namespace luge::runtime
#endif
