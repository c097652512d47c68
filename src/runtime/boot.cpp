// Starts the runtime before any constructor of the program or its libraries has run.
//
// The loader calls IFUNC resolvers while it relocates, which is before it runs constructors, so booting is
// dressed up as one. By then every initial library is mapped and the thread pointer is set.
#include <sys/rseq.h>

#include "runtime/bytes.h"
#include "runtime/calls/captured_calls.h"
#include "runtime/connection.h"
#include "runtime/environment.h"
#include "runtime/group_alias.h"
#include "runtime/listeners.h"
#include "runtime/loader.h"
#include "runtime/locks.h"
#include "runtime/modules.h"
#include "runtime/ring.h"
#include "runtime/sandbox/filtered_calls.h"
#include "runtime/stubs.h"
#include "runtime/x86_64/unwind_info.h"

namespace luge::runtime {
namespace {

// The kernel lays the arguments out one after the other.
void send_arguments(ThreadSlot& slot, char** arguments, size_t count) {
    if (count == 0) return;
    const char* end = arguments[count - 1] + text_length(arguments[count - 1]) + 1;
    for (const char* piece = arguments[0]; piece < end; piece += channel::kMaxMessageSize)
        send_bytes(slot, channel::MessageType::kArguments, nullptr, 0, piece, end - piece);
}

void boot() {
    if (!find_loader()) return;
    start_unwind_info();
    size_t argument_count = loader.initial_stack[0];
    auto** arguments = reinterpret_cast<char**>(loader.initial_stack + 1);
    luge_rseq_cs_offset = loader.rseq_offset + static_cast<intptr_t>(offsetof(rseq, rseq_cs));
    if (!take_variables(arguments + argument_count + 1) || !make_locks() || !launcher.open(channel_path()) ||
        !start_threads(launcher))
        return;
    prepare_first_thread();
    add_launcher();
    find_errno();
    start_group_alias(launcher.control->group_alias);

    SignalsBlocked blocked;
    if (has_filters.load()) prepare_for(own_filters());
    ThreadSlot* slot = acquire_slot(launcher);
    if (slot == nullptr) {
        launcher.shared_state->lost_events.fetch_add(1);
        return;
    }
    send_arguments(*slot, arguments, argument_count);
    is_booting = true;
    update_modules(slot);
    is_booting = false;
}

void nothing() {}

}  // namespace

extern "C" {

void (*luge_boot())() {
    boot();
    return nothing;
}

[[gnu::ifunc("luge_boot")]] static void luge_booted();
[[gnu::used]] static void (*const luge_boot_trigger)() = luge_booted;
}

}  // namespace luge::runtime
