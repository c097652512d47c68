// What --args takes: `GLOB`; `GLOB@PATH,PATH` for chosen values, as in `r->uri.data`; or
// `GLOB@TYPE NAME,TYPE NAME->TYPE` where there is no DWARF to give the types.
#pragma once

#include <optional>
#include <string>

#include "binary/prototype.h"

namespace luge::recorder {

struct ArgumentSpec {
    std::string text;  // as it was typed
    std::string glob;
    std::optional<binary::Prototype> prototype;
    std::vector<binary::ValuePath> paths;
};

// Throws a UsageError.
ArgumentSpec parse_argument_spec(const std::string& text);

}  // namespace luge::recorder
