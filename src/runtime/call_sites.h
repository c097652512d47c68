// Points the hot calls of a demoted function straight at its counting stub, which saves the jumps between.
//
// Chosen calls are a fair sample of all calls, so their return addresses show which sites are worth it.
#pragma once

#include "runtime/x86_64/machine.h"

namespace luge::runtime {

// Redirects the call instruction that has made a chosen call, if it is hot enough. `registers` must already
// have the payload of the entry record. Makes system calls only if it is going to change the instruction.
void shorten_call(const SavedRegisters& registers);
// Undoes every change of shorten_call(). The caller holds the code lock.
void restore_calls();
// A program that makes its code writable may patch a function's entry, so from then on every call goes
// through the entry again.
void before_mprotect(const SavedRegisters& registers);

}  // namespace luge::runtime
