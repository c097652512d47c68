// Which connections want which kinds of event just now.
#pragma once

#include "luge/luge.h"
#include "runtime/thread.h"

namespace luge::runtime {

// Has a bit for each Connection::index, so 1 is the launcher alone.
using ConnectionSet = uint32_t;

inline constexpr unsigned kKindCount = 11;
static_assert(LUGE_KINDS_ALL == (1 << kKindCount) - 1);

// The connections that record each kind of event. A private connection gets only the labels that were made
// for it, and so is in none of these sets.
extern std::atomic<ConnectionSet> listeners_by_kind[kKindCount] asm("luge_listeners_by_kind");
static_assert(LUGE_KIND_LIBRARY == 1 << 1, "probes.S reads that element");

inline ConnectionSet listeners_of(luge_kinds_t one_kind) {
    const ConnectionSet connections =
        listeners_by_kind[__builtin_ctz(one_kind)].load(std::memory_order_relaxed);
    if (connections == 0 || thread_settings.mode == ThreadSettings::Mode::kRecording) return connections;
    return thread_is_paused() ? 0 : connections;
}

// Whether listeners_of() would give exactly `connections`. It makes no call, and so may be false in doubt.
inline bool surely_has_listeners(luge_kinds_t one_kind, ConnectionSet connections) {
    return listeners_by_kind[__builtin_ctz(one_kind)].load(std::memory_order_relaxed) == connections &&
           thread_settings.mode == ThreadSettings::Mode::kRecording;
}

template <typename Visit>
void for_each_connection(ConnectionSet connections, Visit visit) {
    for (; connections != 0; connections &= connections - 1)
        visit(static_cast<unsigned>(__builtin_ctz(connections)));
}

// Null unless a connection with that index is open. A tracer's connection stays in memory only while
// Locks::users counts the caller.
Connection* connection_at(unsigned connection_index);
// The open connections that are not private, paused or not.
extern std::atomic<ConnectionSet> public_connection_set;
inline ConnectionSet public_connections() { return public_connection_set.load(std::memory_order_relaxed); }
// Sends nothing more to a connection, because it is being closed or its recorder has died.
void stop_listening(unsigned connection_index);
// Lets the inline code of luge.h take its short cut, if nothing records. This cannot be done while booting,
// when the loader has yet to copy the variable into the program.
void settle_inline_flag();
luge_kinds_t chosen_kinds();

// The remaining functions need the control lock.
void add_launcher();
// Recomputes who listens to what, and tells the inline code of luge.h and the probes. That cannot be done
// while booting.
void publish_settings();
// Call it after remove_connection(0).
void forget_launcher();
void add_connection(Connection& connection, bool is_private);
void remove_connection(unsigned connection_index);
void choose_kinds(luge_kinds_t kinds);
// Returns whether the state has changed.
bool pause_process(bool paused);

}  // namespace luge::runtime
