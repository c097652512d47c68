// Which builds of CPython the adapter can follow.
#pragma once

#include <string>

#include "binary/elf_file.h"

namespace luge::recorder {

// Why the adapter cannot follow the interpreter in this program or library, or empty if it can.
std::string python_refusal(const binary::ElfFile& file);

}  // namespace luge::recorder
