// Records the calls that carry values; channel/captured_call.h has their messages.
#pragma once

#include "runtime/x86_64/machine.h"

namespace luge::runtime {

// Finds where `errno` lies. Call it before the C library is patched.
void find_errno();
// The distance from the thread pointer to `errno`.
intptr_t offset_of_errno();

// Restores `errno` at the end of its scope.
class ErrnoKept {
public:
    ErrnoKept();
    ErrnoKept(const ErrnoKept&) = delete;
    ErrnoKept& operator=(const ErrnoKept&) = delete;
    ~ErrnoKept();

private:
    int error_;
};

void on_capturing_probe(SavedRegisters& registers);

}  // namespace luge::runtime
