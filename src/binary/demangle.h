// Turns the linker's names for C++ and Rust functions back into those of the source.
#pragma once

#include <string>
#include <string_view>

namespace luge::binary {

// C++ names keep their parameters, and Rust names lose their hash. Any other name comes back unchanged.
std::string demangle(std::string_view symbol);

}  // namespace luge::binary
