#include "runtime/listeners.h"

#include "runtime/modules.h"

namespace {

constexpr uint32_t kUnsettled = 2;

}  // namespace

uint32_t luge_inline_wanted_ = kUnsettled;

namespace luge::runtime {
namespace {

std::atomic<Connection*> connections[kMaxConnections];
// --kinds is about `luge record`, and must not change what a program's own tracers get.
std::atomic<luge_kinds_t> launcher_kinds;
std::atomic<luge_kinds_t> tracer_kinds = LUGE_KINDS_ALL;
bool has_function_probes;
bool is_paused;
bool has_had_private;  // its phases must report that it is closed

uint32_t inline_flag() {
    return has_had_private || listeners_by_kind[__builtin_ctz(LUGE_KIND_PHASE)].load() != 0 ? 1 : 0;
}

void publish_listeners() {
    // Only `luge record` can see what the program does not report itself.
    constexpr luge_kinds_t kReported =
        LUGE_KIND_PHASE | LUGE_KIND_CUSTOM | LUGE_KIND_TYPED | LUGE_KIND_COUNTER;
    const luge_kinds_t of_launcher =
        launcher_kinds.load() & (has_function_probes ? ~0U : ~LUGE_KIND_FUNCTION);
    const luge_kinds_t of_tracers = tracer_kinds.load() & kReported;
    for (unsigned kind = 0; kind < kKindCount; kind++) {
        const Places wanting = (of_launcher >> kind & 1) | ((of_tracers >> kind & 1) != 0 ? ~1U : 0);
        listeners_by_kind[kind].store(is_paused ? 0 : public_connections.load() & wanting);
    }
}

}  // namespace

void publish_wishes() {
    publish_listeners();
    __atomic_store_n(&luge_inline_wanted_, inline_flag(), __ATOMIC_SEQ_CST);
    if (has_function_probes) turn_functions(listeners_by_kind[__builtin_ctz(LUGE_KIND_FUNCTION)].load() != 0);
}

void forget_launcher() { has_function_probes = false; }

std::atomic<Places> listeners_by_kind[kKindCount];
std::atomic<Places> public_connections;

Connection* connection_at(unsigned place) { return connections[place].load(); }

void stop_listening(unsigned place) {
    public_connections.fetch_and(~(1U << place));
    for (std::atomic<Places>& places : listeners_by_kind) places.fetch_and(~(1U << place));
}

void settle_inline_flag() {
    if (uint32_t seen = __atomic_load_n(&luge_inline_wanted_, __ATOMIC_RELAXED); seen == kUnsettled)
        __atomic_compare_exchange_n(&luge_inline_wanted_, &seen, inline_flag(), false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST);
}

luge_kinds_t chosen_kinds() { return (connection_at(0) != nullptr ? launcher_kinds : tracer_kinds).load(); }

void add_launcher() {
    connections[0].store(&launcher);
    public_connections.fetch_or(1);
    launcher_kinds.store(launcher.control->kinds);
    has_function_probes = (launcher.control->kinds & LUGE_KIND_FUNCTION) != 0;
    publish_listeners();
}

void add_connection(Connection& connection, bool is_private) {
    connections[connection.place].store(&connection);
    if (!is_private) public_connections.fetch_or(1U << connection.place);
    has_had_private |= is_private;
    publish_wishes();
}

void remove_connection(unsigned place) {
    connections[place].store(nullptr);
    stop_listening(place);
    publish_wishes();
}

void choose_kinds(luge_kinds_t kinds) {
    launcher_kinds.store(kinds);
    tracer_kinds.store(kinds);
    publish_wishes();
}

bool pause_process(bool paused) {
    if (is_paused == paused) return false;
    is_paused = paused;
    publish_wishes();
    return true;
}

}  // namespace luge::runtime
