// Where probes.S goes when it cannot write a record itself, for every hook and captured call, and at both
// ends of a chosen call.
#include "runtime/call_sites.h"
#include "runtime/calls/captured_calls.h"
#include "runtime/chosen_calls.h"
#include "runtime/hooks.h"
#include "runtime/modules.h"
#include "runtime/ring.h"
#include "runtime/ring_access.h"
#include "runtime/sandbox/deferral.h"
#include "runtime/sandbox/foreign_threads.h"
#include "runtime/sandbox/lasting_children.h"
#include "runtime/x86_64/own_calls.h"

namespace luge::runtime {
namespace {

[[gnu::noinline]] void on_probe(SavedRegisters& registers) {
    const auto probe = static_cast<channel::Probe>(registers.kind % SavedRegisters::kRecorded);
    if (probes_are_idle() && probe != channel::Probe::kHook && registers.kind != channel::kChooseRoutine)
        return;
    if (probe == channel::Probe::kExit) registers.payload = registers.return_address();
    if (has_filters.load(std::memory_order_relaxed) && defer(registers)) return;
    if (probe == channel::Probe::kHook) return on_hook(registers);
    if (registers.kind == channel::kCaptureRoutine) return on_capturing_probe(registers);
    if (registers.kind == channel::kChooseRoutine) {
        registers.payload = choose_call(static_cast<int32_t>(registers.payload), registers.stack());
        return shorten_call(registers);
    }
    if (!registers.has_recorded()) {
        if (const RingAccess access(0); access.slot() != nullptr)
            write_record(*access.slot(), registers.kind, registers.stack(), registers.payload);
    }
    follow_chosen_calls(probe, registers.stack(), registers.payload);
}

void on_guarded_probe(SavedRegisters& registers) {
    on_probe(registers);
    poll_lasting_children();
}

}  // namespace

extern "C" void luge_on_slow_probe(SavedRegisters& registers) {
    if (is_before_own_call(registers) && !channel::is_hooked_system_call(own_call_number(registers))) return;
    if (has_foreign_pointers.load(std::memory_order_relaxed)) [[unlikely]]
        return with_usable_storage(on_guarded_probe, registers);
    on_probe(registers);
}

}  // namespace luge::runtime
