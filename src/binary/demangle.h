// Turns the linker's names for C++, Rust and Fortran functions back into those of the source.
#pragma once

#include <string>
#include <string_view>

namespace luge::binary {

// C++ names keep their parameters, and Rust names lose their hash. A procedure of a Fortran module becomes
// `module::procedure`. Any other name comes back unchanged.
std::string demangle(std::string_view symbol);

}  // namespace luge::binary
