// Which connections want which kinds of event just now. A set of connections has a bit for each place.
#pragma once

#include "luge/luge.h"
#include "runtime/thread.h"

namespace luge::runtime {

using Places = uint32_t;

inline constexpr unsigned kKindCount = 11;
static_assert(LUGE_KINDS_ALL == (1 << kKindCount) - 1);

// By kind. A private connection gets only the labels that were made for it, and so is in none of these.
extern std::atomic<Places> listeners_by_kind[kKindCount] asm("luge_listeners_by_kind");
static_assert(LUGE_KIND_LIBRARY == 1 << 1, "probes.S reads that element");

inline Places listeners_of(luge_kinds_t one_kind) {
    const Places places = listeners_by_kind[__builtin_ctz(one_kind)].load(std::memory_order_relaxed);
    if (places == 0 || thread_wishes.mode == ThreadWishes::Mode::kRecording) return places;
    return thread_is_paused() ? 0 : places;
}

// Makes no call, and so may be false even though listeners_of() would give those.
inline bool surely_has_listeners(luge_kinds_t one_kind, Places places) {
    return listeners_by_kind[__builtin_ctz(one_kind)].load(std::memory_order_relaxed) == places &&
           thread_wishes.mode == ThreadWishes::Mode::kRecording;
}

template <typename Visit>
void for_each_place(Places places, Visit visit) {
    for (; places != 0; places &= places - 1) visit(static_cast<unsigned>(__builtin_ctz(places)));
}

// Null unless one is open there. A tracer's stays in memory only while Locks::users counts the caller.
Connection* connection_at(unsigned place);
// The open ones that are not private, paused or not.
extern std::atomic<Places> public_connections;
inline Places public_places() { return public_connections.load(std::memory_order_relaxed); }
// Its recorder has died.
void stop_listening(unsigned place);
// Lets the inline code of luge.h take its short cut, if nothing records. This cannot be done while booting,
// when the loader has yet to copy the variable into the program.
void settle_inline_flag();
luge_kinds_t chosen_kinds();

// These need the control lock.
void add_launcher();
// Tells the inline code and the probes too, which cannot be done while booting.
void publish_wishes();
// After its connection has been removed.
void forget_launcher();
void add_connection(Connection& connection, bool is_private);
void remove_connection(unsigned place);
void choose_kinds(luge_kinds_t kinds);
// Returns whether that is a change.
bool pause_process(bool paused);

}  // namespace luge::runtime
