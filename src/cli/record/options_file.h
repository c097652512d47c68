// A file of default options for a command. It is read only if the user names it, never from a known place.
#pragma once

#include <string>

#include "cli/command.h"

namespace luge::cli {

inline constexpr const char* kConfigOption = "--config";
inline constexpr const char* kConfigVariable = "LUGE_CONFIG";

// The path in the option, or else in the variable. Empty for none.
std::string options_file_of(const Arguments& typed);

// Adds each option of the file that was not typed. Throws an Error that names the line.
Arguments with_options_from(const std::string& path, const Command& command, Arguments typed);

}  // namespace luge::cli
