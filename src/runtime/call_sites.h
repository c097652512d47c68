// Points the hot calls of a demoted function straight at its counting stub, which saves the jumps between.
//
// Chosen calls are a fair sample of all, so their return addresses show which sites are worth it.
#pragma once

#include "runtime/x86_64/machine.h"

namespace luge::runtime {

// For a chosen call, once `registers` has the payload of its entry record. Makes system calls only if it is
// going to change the call.
void shorten_call(const SavedRegisters& registers);
// Puts all of them back. The caller holds the code lock.
void restore_calls();
// A program that makes its code writable may patch a function's entry, so from then on every call goes there.
void before_mprotect(const SavedRegisters& registers);

}  // namespace luge::runtime
