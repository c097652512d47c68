// What a function's entry in DWARF says of its source. source_lines.cpp defines these.
#pragma once

#include <elfutils/libdw.h>

#include <string>

#include "binary/source_lines.h"

namespace luge::binary {

// As its symbol would be.
std::string symbol_of(Dwarf_Die function);
// The file is empty if the entry does not say.
SourceLocation declared_location(Dwarf_Die function);

}  // namespace luge::binary
