// Luge's remarks to the user, which go to standard error.
#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <string_view>

#include "support/text.h"

namespace luge::cli {

// The text may quote names from a trace or a binary, so it is made printable.
inline void tell(std::string_view text) {
    std::fputs(fmt::format("luge: {}\n", printable(text)).c_str(), stderr);
}

inline void warn(std::string_view text) { tell(fmt::format("warning: {}", text)); }

}  // namespace luge::cli
