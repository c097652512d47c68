// Copies of the program's seccomp filters, which tell whether the runtime may make a system call.
//
// The kernel cannot be asked which filters a thread has, since asking is a system call too. So a thread is
// taken to have those that any thread had when it was first seen, and those that it has been given since.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "runtime/system.h"

namespace luge::runtime {

// A set of filters, with a bit for each copy.
using Filters = uint64_t;
// Stands for strict mode, and for a filter of which there is no copy.
inline constexpr Filters kRefusesAll = 1;

template <typename... Args>
seccomp_data system_call(long number, Args... args) {
    return {static_cast<int>(number),
            kAuditArchitecture,
            reinterpret_cast<uintptr_t>(luge_after_system_call),
            {(uint64_t)(args)...}};  // both pointers and integers
}

// Whether the filters allow the call outright: a trap, a tracer or a listener would get to see a call that is
// not the program's.
bool allow(Filters filters, const seccomp_data& call);
Filters own_filters();
// Whether the call is sure to trap, fail or kill, if the thread makes it from anywhere in Luge's code.
bool is_denied(const seccomp_data& call);

template <typename... Args>
bool is_allowed(long number, Args... args) {
    return !has_filters.load() || allow(own_filters(), system_call(number, args...));
}

// Copies a filter, and returns the set with that copy alone. The caller holds the code lock.
Filters keep_filter(const sock_filter* program, uint32_t size);
void note_new_thread();

// A filter that a thread is about to ask the kernel to install.
struct Installation {
    enum class Reach : uint8_t { kThread, kThreadAndOffspring, kProcess, kVforkChild };
    Filters filter;
    Reach reach;
    // The filters that were not in force before, for cancel_installation().
    Filters new_to_thread;
    Filters new_to_offspring;
    Filters new_to_process;
};
// From here on, the filter is heeded. Signals must not be blocked.
void begin_installation(Installation& installation);
// Undoes begin_installation() after the kernel has refused the filter.
void cancel_installation(const Installation& installation);
// A child that shared the thread's memory has gone, and its filters with it.
void forget_filters_of_child(int pid);

// Syscall user dispatch traps all calls of the thread while that byte is not 0. Null turns it off.
void set_dispatch_selector(const volatile uint8_t* selector);

// Filters last through an exec, so the thread's go to the next program as text.
size_t size_as_text(Filters filters);
char* write_as_text(char* to, Filters filters);
void adopt_filters(const char* text);

}  // namespace luge::runtime
