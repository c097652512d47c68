// Fetches the values of a captured call that lie behind pointers or on the stack. No pointer can make it
// fault.
#pragma once

#include "channel/captured_call.h"
#include "runtime/x86_64/machine.h"

namespace luge::runtime {

// Writes a channel::Fetched and its bytes for each, in at most `room` bytes, and returns their end. For
// `may_vanish`, see read_safely().
char* fetch_all(char* to, size_t room, channel::Fetches fetches, SavedRegisters& registers, bool may_vanish);

}  // namespace luge::runtime
