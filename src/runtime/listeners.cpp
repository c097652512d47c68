#include "runtime/listeners.h"

#include "runtime/modules.h"

namespace {

constexpr uint32_t kUnsettled = 2;

}  // namespace

uint32_t luge_inline_wanted_ = kUnsettled;

namespace luge::runtime {
namespace {

std::atomic<Connection*> open_connections[kMaxConnections];
// --kinds is about `luge record`, and must not change what a program's own tracers get.
std::atomic<luge_kinds_t> launcher_kinds;
std::atomic<luge_kinds_t> tracer_kinds = LUGE_KINDS_ALL;
bool has_function_probes;
bool is_paused;
bool has_had_private;  // a private tracer's phases must report that it is closed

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
        const ConnectionSet wanting = (of_launcher >> kind & 1) | ((of_tracers >> kind & 1) != 0 ? ~1U : 0);
        listeners_by_kind[kind].store(is_paused ? 0 : public_connection_set.load() & wanting);
    }
}

}  // namespace

void publish_settings() {
    publish_listeners();
    __atomic_store_n(&luge_inline_wanted_, inline_flag(), __ATOMIC_SEQ_CST);
    if (has_function_probes)
        enable_function_probes(listeners_by_kind[__builtin_ctz(LUGE_KIND_FUNCTION)].load() != 0);
}

void forget_launcher() { has_function_probes = false; }

std::atomic<ConnectionSet> listeners_by_kind[kKindCount];
std::atomic<ConnectionSet> public_connection_set;

Connection* connection_at(unsigned connection_index) { return open_connections[connection_index].load(); }

void stop_listening(unsigned connection_index) {
    public_connection_set.fetch_and(~(1U << connection_index));
    for (std::atomic<ConnectionSet>& connections : listeners_by_kind)
        connections.fetch_and(~(1U << connection_index));
}

void settle_inline_flag() {
    if (uint32_t seen = __atomic_load_n(&luge_inline_wanted_, __ATOMIC_RELAXED); seen == kUnsettled)
        __atomic_compare_exchange_n(&luge_inline_wanted_, &seen, inline_flag(), false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST);
}

luge_kinds_t chosen_kinds() { return (connection_at(0) != nullptr ? launcher_kinds : tracer_kinds).load(); }

void add_launcher() {
    open_connections[0].store(&launcher);
    public_connection_set.fetch_or(1);
    launcher_kinds.store(launcher.control->kinds);
    has_function_probes = (launcher.control->kinds & LUGE_KIND_FUNCTION) != 0;
    publish_listeners();
}

void add_connection(Connection& connection, bool is_private) {
    open_connections[connection.index].store(&connection);
    if (!is_private) public_connection_set.fetch_or(1U << connection.index);
    has_had_private |= is_private;
    publish_settings();
}

void remove_connection(unsigned connection_index) {
    open_connections[connection_index].store(nullptr);
    stop_listening(connection_index);
    publish_settings();
}

void choose_kinds(luge_kinds_t kinds) {
    launcher_kinds.store(kinds);
    tracer_kinds.store(kinds);
    publish_settings();
}

bool pause_process(bool paused) {
    if (is_paused == paused) return false;
    is_paused = paused;
    publish_settings();
    return true;
}

}  // namespace luge::runtime
