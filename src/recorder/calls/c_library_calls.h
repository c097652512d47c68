// The calls of the C library that every recording has: those that block or matter.
#pragma once

#include <map>

#include "binary/elf_file.h"
#include "recorder/calls/signature.h"

namespace luge::recorder {

// By address in the file.
using Signatures = std::map<uint32_t, Signature>;

// A mutex is watched where the library waits for it, so that taking a free one costs nothing. Those places
// have the names of the functions that lead there; or, if `times_mutexes`, their own.
Signatures c_library_calls(const binary::ElfFile& library, bool times_mutexes);

// `stdin`, `stdout` or `stderr` for the lock of that stream, or nothing.
std::string_view stream_with_lock_at(const binary::ElfFile& library, uint64_t address);

}  // namespace luge::recorder
