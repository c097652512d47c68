// A module's stubs end with a small ELF file that tells a debugger how to unwind them. It lies there, and not
// in the image, because a core file has the stubs and lacks the channel.
#pragma once

#include <cstdint>

#include "channel/probe.h"

namespace luge::channel {

// The last bytes of the routine table.
struct DebuggerFile {
    uint32_t code_size;  // of the stubs, before the file and its data
    uint32_t offset;     // in the stubs; 0 if there is no file
    uint16_t size;
    uint16_t address_fields[3];  // offsets in the file at which the runtime stores the stubs' address
};

inline constexpr uint32_t kDebuggerFileOffset = kRoutineTableSize - sizeof(DebuggerFile);

}  // namespace luge::channel
