// The probe's slow path: a thread's first event, a full segment, a hook, and every event on a machine without
// rseq or a usable counter. Blocking signals does here what rseq does for the fast path.
#include "runtime/channel.h"
#include "runtime/demotion.h"
#include "runtime/hooks.h"
#include "runtime/modules.h"
#include "runtime/ring.h"

namespace luge::runtime {
namespace {

void record(const SavedRegisters& registers) {
    SignalsBlocked blocked;
    channel::Waited waited{};
    // A dead recorder is no reason to stop while there is room: the ring can be salvaged.
    do {
        ThreadSlot* slot = attached_slot();
        if (slot == nullptr) {
            if (!recorder_is_alive()) break;
            lobby->lost_events.fetch_add(1);
            return;
        }
        if (try_make_room(*slot, 1)) {
            apply_new_demotions();
            if (waited.since_ticks != 0) send(*slot, channel::MessageType::kWaitedForRoom, waited);
            write_record(*slot, static_cast<channel::Probe>(registers.kind), registers.stack(),
                         registers.payload);
            return;
        }
        if (waited.since_ticks == 0) waited.since_ticks = read_clock();
        channel::ThreadHeader& header = slot->header();
        uint32_t finished = slot->finished_segments;
        if (recorder_is_alive()) blocked.lifted_during([&] { wait_for_room(header, finished); });
    } while (recorder_is_alive());
    idle_all_probes();
}

}  // namespace

extern "C" void luge_on_slow_probe(SavedRegisters& registers) {
    if (static_cast<channel::Probe>(registers.kind) == channel::Probe::kHook)
        on_hook(registers);
    else
        record(registers);
}

}  // namespace luge::runtime
