// `luge --manual-page`: writes luge(1) from the commands' descriptions of themselves.
#pragma once

#include <span>
#include <string>

#include "cli/command.h"

namespace luge::cli {

// In roff, with the macros of man(7).
std::string manual_page(std::span<const Command> commands);

}  // namespace luge::cli
