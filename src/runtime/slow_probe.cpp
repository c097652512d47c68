// Where probes.S goes when it cannot write a record itself, and for every hook and watched call.
#include "runtime/calls/watched_calls.h"
#include "runtime/hooks.h"
#include "runtime/ring.h"
#include "runtime/ring_access.h"

namespace luge::runtime {

extern "C" void luge_on_slow_probe(SavedRegisters& registers) {
    if (static_cast<channel::Probe>(registers.kind) == channel::Probe::kHook) return on_hook(registers);
    if (registers.kind == channel::kWatchedRoutine) return on_watched_probe(registers);
    if (const RingAccess access(0); access.slot() != nullptr)
        write_record(*access.slot(), registers.kind, registers.stack(), registers.payload);
}

}  // namespace luge::runtime
