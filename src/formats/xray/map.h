// The map that gives the function ids of an exported log their names. The first function has the id 1.
#pragma once

#include <span>

#include "support/output.h"
#include "trace/model.h"

namespace luge::formats::xray {

using Functions = std::span<const trace::Name* const>;

// As `llvm-xray extract --symbolize` prints it.
void write_yaml_map(Functions functions, Output& output);
// A program that has only the map and symbols, since llvm-xray takes names from nothing else.
void write_elf_map(Functions functions, Output& output);

}  // namespace luge::formats::xray
