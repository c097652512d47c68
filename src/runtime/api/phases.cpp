// The phases and ranges of luge.h.
#include "runtime/api/handles.h"
#include "runtime/api/open_phases.h"
#include "runtime/bytes.h"
#include "runtime/label_events.h"
#include "runtime/luge_program.h"
#include "runtime/tracers.h"

namespace luge::runtime {
namespace {

using channel::LabelSort;
using channel::LabelUse;

// A range is open while its id is in this table, at the id modulo the size. An id whose element is taken is
// skipped.
std::atomic<int64_t> open_ranges[LUGE_MAX_OPEN_RANGES];
std::atomic<int64_t> last_range;
std::atomic<uint32_t> open_range_count;

// Returns the connections that could not be written to.
[[gnu::always_inline]] inline ConnectionSet write_to(ConnectionSet connections, Label& label, LabelUse use) {
    ConnectionSet failed = 0;
    for (; connections != 0; connections &= connections - 1)
        if (!write_use(__builtin_ctz(connections), label, use)) [[unlikely]]
            failed |= connections & -connections;
    return failed;
}

int recorder_has_died() {
    set_last_error("the recorder has died");
    return LUGE_ERROR_RECORDER;
}

[[gnu::noinline]] int start_private(Label& label) {
    const ConnectionSet own = connections_of(label.tracer);
    if (own == 0) return LUGE_ERROR_CLOSED;
    if (write_to(own, label, LabelUse::kStart) != 0) return recorder_has_died();
    const ConnectionSet launchers = listeners_of(LUGE_KIND_PHASE) & 1;
    write_to(launchers, label, LabelUse::kStart);
    if (open_phases::push({label, own | launchers})) return LUGE_OK;
    write_to(own | launchers, label, LabelUse::kStop);
    return LUGE_ERROR_LIMIT;
}

[[gnu::noinline]] int stop_private(Label& label, ConnectionSet connections) {
    const ConnectionSet own = connections_of(label.tracer);
    const ConnectionSet failed = write_to(connections & (own | 1), label, LabelUse::kStop);
    if (own == 0) return LUGE_ERROR_CLOSED;
    return (failed & own) != 0 ? recorder_has_died() : LUGE_OK;
}

[[gnu::always_inline]] inline int stop(open_phases::Entry entry) {
    if (entry.label()->tracer != 0) [[unlikely]]
        return stop_private(*entry.label(), entry.connections());
    // A connection's index may have gone to another tracer meanwhile, which is fine unless that one is
    // private.
    if (entry.connections() != 0)
        write_to(entry.connections() & public_connections(), *entry.label(), LabelUse::kStop);
    return LUGE_OK;
}

int stop_unlisted(Label& label) {
    if (label.tracer != 0)
        return connections_of(label.tracer) != 0 ? LUGE_ERROR_NOT_STARTED : LUGE_ERROR_CLOSED;
    if (static_cast<uint32_t>(luge_inline_open_) > 0) {
        luge_inline_open_--;
        return LUGE_OK;
    }
    // A fiber may have started the phase on another thread. If not, the recorder finds nothing to stop.
    for_each_connection(public_connections(), [&](unsigned connection_index) {
        if (label.ids[connection_index].load() != 0) write_use(connection_index, label, LabelUse::kStop);
    });
    return LUGE_ERROR_NOT_STARTED;
}

[[gnu::noinline]] int start_in_general(Label& label) {
    if (label.tracer != 0) return start_private(label);
    const ConnectionSet connections = listeners_of(LUGE_KIND_PHASE);
    if (!open_phases::push({label, connections})) return LUGE_ERROR_LIMIT;
    write_to(connections, label, LabelUse::kStart);
    return LUGE_OK;
}

[[gnu::noinline]] int stop_in_general(Label& label) {
    open_phases::Entry entry;
    return open_phases::take(entry, [&](const Label* open) { return open == &label; }) ? stop(entry)
                                                                                       : stop_unlisted(label);
}

// Nearly always, `luge record` alone listens and phases nest. That needs no loop and saves hardly a register.
constexpr ConnectionSet kLauncherAlone = 1;

}  // namespace
}  // namespace luge::runtime

using namespace luge::runtime;

const luge_phase_t* luge_phase(const char* name) { return luge_group_phase("", name); }

const luge_phase_t* luge_group_phase(const char* group, const char* name) {
    if (group == nullptr || name == nullptr) return nullptr;
    settle_inline_flag();
    return handle_of<luge_phase_t>(find_label({LabelSort::kPhase, text_of(name), key_of(group)}));
}

const luge_phase_t* luge_ppaml_phase(luge_tracer_t tracer, uint32_t id, const char* name) {
    const ConnectionSet own = connections_of(tracer);
    if (name == nullptr || own == 0) return nullptr;
    Label* label = make_private_label({LabelSort::kPhase, text_of(name), text_of("ppamltracer")}, tracer, id);
    // A phase is in the output even if it never runs.
    const bool is_defined = label != nullptr && define_label(__builtin_ctz(own), *label);
    return is_defined ? handle_of<luge_phase_t>(label) : nullptr;
}

int luge_phase_start(const luge_phase_t* phase) {
    if (phase == nullptr) return LUGE_ERROR_ARGUMENT;
    Label& label = label_of(phase);
    if (label.tracer != 0 || !surely_has_listeners(LUGE_KIND_PHASE, kLauncherAlone) ||
        open_phases::count() >= open_phases::kNear) [[unlikely]]
        return start_in_general(label);
    open_phases::push({label, kLauncherAlone});
    write_use(0, label, LabelUse::kStart);
    return LUGE_OK;
}

int luge_phase_stop(const luge_phase_t* phase) {
    if (phase == nullptr) return LUGE_ERROR_ARGUMENT;
    Label& label = label_of(phase);
    if (label.tracer != 0 || (public_connections() & kLauncherAlone) == 0 ||
        !open_phases::take_if_innermost({label, kLauncherAlone})) [[unlikely]]
        return stop_in_general(label);
    write_use(0, label, LabelUse::kStop);
    return LUGE_OK;
}

int luge_group_push(const luge_phase_t* phase) { return luge_phase_start(phase); }

int luge_group_pop(const char* group) {
    if (group == nullptr) return LUGE_ERROR_ARGUMENT;
    const Text wanted = key_of(group);
    auto is_of_group = [&](const Label* open) {
        return open != nullptr && open->group_size == wanted.size &&
               equal_bytes(open->group().bytes, wanted.bytes, wanted.size);
    };
    open_phases::Entry entry;
    return open_phases::take(entry, is_of_group) ? stop(entry) : LUGE_ERROR_NOT_STARTED;
}

int64_t luge_range_start(const luge_phase_t* phase) {
    if (phase == nullptr || label_of(phase).tracer != 0) return LUGE_ERROR_ARGUMENT;
    if (open_range_count.fetch_add(1) >= LUGE_MAX_OPEN_RANGES) {
        open_range_count.fetch_sub(1);
        return LUGE_ERROR_LIMIT;
    }
    int64_t range = 0;
    for (int64_t found = -1; found != 0;
         open_ranges[range % LUGE_MAX_OPEN_RANGES].compare_exchange_strong(found, range)) {
        range = last_range.fetch_add(1) + 1;
        found = 0;
    }
    for_each_connection(listeners_of(LUGE_KIND_PHASE), [&](unsigned connection_index) {
        write_range_end(connection_index, range, &label_of(phase));
    });
    return range;
}

int luge_range_stop(int64_t range) {
    if (int64_t open = range;
        range <= 0 || !open_ranges[range % LUGE_MAX_OPEN_RANGES].compare_exchange_strong(open, 0))
        return LUGE_ERROR_NOT_STARTED;
    open_range_count.fetch_sub(1);
    for_each_connection(public_connections(), [&](unsigned connection_index) {
        write_range_end(connection_index, range, nullptr);
    });
    return LUGE_OK;
}
