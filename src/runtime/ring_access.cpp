#include "runtime/ring_access.h"

#include "runtime/demotion.h"
#include "runtime/listeners.h"
#include "runtime/locks.h"
#include "runtime/modules.h"
#include "runtime/ring.h"

namespace luge::runtime {

RingAccess::RingAccess(unsigned connection_index) : connection_index_(connection_index) {
    channel::Waited waited{};
    Backoff backoff;
    count_user(1);
    while (Connection* connection = connection_at(connection_index)) {
        // A dead recorder is no reason to stop while there is room: the ring can be salvaged.
        ThreadSlot* slot = acquire_slot(*connection);
        if (slot != nullptr && try_make_room(*slot, 1)) {
            if (connection_index == 0) apply_new_demotions(*slot);
            if (waited.since_ticks != 0) send(*slot, channel::MessageType::kWaitedForRoom, waited);
            slot_ = slot;
            return;
        }
        if (!connection->recorder_is_alive()) {
            // A SIGKILL for the job reaches the program's own process group a moment after the recorder.
            if (connection_index == 0 && (connection->control->recorder.owner.load() & FUTEX_OWNER_DIED) != 0)
                wait_while_equal(connection->shared_state->outlived_recorder, 0, 250);
            connection->shared_state->outlived_recorder.store(1);
            stop_listening(connection_index);
            if (connection_index == 0) idle_all_probes();
            return;
        }
        if (slot == nullptr) {
            connection->shared_state->lost_events.fetch_add(1);
            return;
        }
        if (waited.since_ticks == 0) waited.since_ticks = connection->read_clock();
        channel::ThreadHeader& header = slot->header();
        const uint32_t finished = slot->finished_segments;
        // The thread's own slot keeps a closed connection in memory.
        count_user(-1);
        blocked_.lifted_during([&] { wait_for_room(*connection, header, finished, backoff); });
        count_user(1);
    }
}

// The launcher's connection is never closed.
void RingAccess::count_user(int change) const {
    if (connection_index_ != 0) locks().users[connection_index_].fetch_add(change);
}

}  // namespace luge::runtime
