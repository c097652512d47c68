// Lets the program's pid stand for the process group of its job.
//
// Untraced, the first command of a pipeline leads the group that shares the terminal. But the shell has made
// that group with Luge's pid, and a group's id never changes. So the program stays in it, which keeps job
// control real, and the C library takes its pid for that group's id. It gives out the real id, which agrees
// with /proc, unless the program has asked to lead a group.
#pragma once

#include "channel/layout.h"
#include "runtime/x86_64/machine.h"

namespace luge::runtime {

void start_group_alias(const channel::GroupAlias& given);
// At the entry of a function that may take or give a group's id.
void translate_group(channel::Hook hook, SavedRegisters& registers);

}  // namespace luge::runtime
