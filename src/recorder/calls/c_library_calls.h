// The calls of the C library that every recording has: those that block or matter.
#pragma once

#include <map>

#include "binary/elf_file.h"
#include "recorder/calls/signature.h"

namespace luge::recorder {

// By address in the file.
using Signatures = std::map<uint32_t, Signature>;

// A mutex is probed in the helpers that the library calls to wait and to wake, so that taking a free one
// costs nothing. Their calls are named after pthread_mutex_lock and pthread_mutex_unlock. With
// `times_mutexes`, every pthread_mutex_lock is recorded instead, and the waking helper keeps its own name.
Signatures c_library_calls(const binary::ElfFile& library, bool times_mutexes);

// `stdin`, `stdout` or `stderr` for the lock of that stream, or nothing.
std::string_view stream_with_lock_at(const binary::ElfFile& library, uint64_t address);

}  // namespace luge::recorder
