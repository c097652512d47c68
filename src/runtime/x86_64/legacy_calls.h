// Translates a system call by `int $0x80` into the native one that would do the same; see channel/own_call.h.
#pragma once

#include "runtime/sandbox/filters.h"

namespace luge::runtime {

struct NativeCall {
    static constexpr unsigned kArguments = 5;  // no hooked system call has a sixth

    uint32_t number;
    uint64_t arguments[kArguments];
    sock_fprog filter;  // for an argument to point to
};

seccomp_data as_filters_see_legacy_call(const SavedRegisters& registers);
// Returns false if the arguments cannot be read. Only an exec is translated well enough to be made; of the
// others, the result has just what the hooks look at.
bool translate_legacy_call(const SavedRegisters& registers, NativeCall& call);

}  // namespace luge::runtime
