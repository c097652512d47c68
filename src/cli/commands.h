// The list of commands. Each is defined in the file of its name.
#pragma once

#include <vector>

#include "cli/command.h"

namespace luge::cli {

// Declare each command here, as `Command name_command();`, and add it to the list.

Command record_command();

// In the order of `luge --help`.
inline std::vector<Command> all_commands() { return {record_command()}; }

}  // namespace luge::cli
