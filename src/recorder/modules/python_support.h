// Which builds of CPython the adapter can follow.
#pragma once

#include <string>

#include "binary/elf_file.h"

namespace luge::recorder {

// Why it cannot follow the interpreter in this program or library, or nothing if it can.
std::string python_refusal(const binary::ElfFile& file);

}  // namespace luge::recorder
