// Reads any bytes as a trace file, with every analysis, for the fuzzer and for the tests alike.
#pragma once

#include <string>

namespace luge::testing {

// Mends the checksums first, or next to no mutation would get past them.
void read_anything(std::string bytes);

}  // namespace luge::testing
