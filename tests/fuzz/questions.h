// All that can be asked of a trace: the reading commands, the exports and the viewer's routes.
#pragma once

#include <string>
#include <vector>

#include "fuzz/inquiry.h"

namespace luge::fuzz {

// A command line without its trace, or a route with its parameters.
const std::vector<std::string>& questions();

// False if the question is refused with a message.
bool is_answered(const Inquiry& inquiry);

}  // namespace luge::fuzz
