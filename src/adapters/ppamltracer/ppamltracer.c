// libppamltracer: the functions of ppaml/tracer.h, over luge.h.
#include <luge/luge.h>
#include <ppaml/tracer.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

enum { no_manager = 1, no_writer = 2, no_base = 5, not_closed = 1, not_defined = 1, not_written = 2 };

_Static_assert(sizeof(ppaml_tracer_t) == 16 && sizeof(ppaml_phase_t) == 16, "the sizes are ABI");
const size_t ppaml_tracer_t_size = sizeof(ppaml_tracer_t);
const size_t ppaml_phase_t_size = sizeof(ppaml_phase_t);

// Tells a live struct from one that is cleared or was never initialised.
static uint32_t seal_of(uint64_t content) { return (uint32_t)(content * 0x9e3779b97f4a7c15 >> 32) | 1; }

static bool is_open(const ppaml_tracer_t* tracer) { return tracer && tracer->seal == seal_of(tracer->id); }

static const luge_phase_t* name_of(const ppaml_phase_t* phase) {
    return phase && phase->seal == seal_of((uintptr_t)phase->name) ? phase->name : NULL;
}

int ppaml_tracer_init(ppaml_tracer_t* tracer, const char* report_name_base) {
    if (!tracer) return no_manager;
    *tracer = (ppaml_tracer_t){0};
    const luge_tracer_t id = luge_ppaml_tracer_open(report_name_base);
    if (id < 0) return id == LUGE_ERROR_RECORDER ? no_manager : no_writer;
    *tracer = (ppaml_tracer_t){id, seal_of(id)};
    return 0;
}

int ppaml_tracer_init_from_env(ppaml_tracer_t* tracer) {
    const char* base = getenv("PPAMLTRACER_TRACE_BASE");
    if (base && *base) return ppaml_tracer_init(tracer, base);
    if (tracer) *tracer = (ppaml_tracer_t){0};
    return no_base;
}

int ppaml_tracer_done(ppaml_tracer_t* tracer) {
    if (!is_open(tracer)) return not_closed;
    const luge_tracer_t id = tracer->id;
    *tracer = (ppaml_tracer_t){0};
    return luge_tracer_close(id) == LUGE_OK ? 0 : not_closed;
}

int ppaml_phase_init(ppaml_tracer_t* tracer, ppaml_phase_t* phase, const char* name) {
    static atomic_uint last_id;
    ppaml_phase_done(phase);
    if (!is_open(tracer) || !phase || !name) return not_defined;
    const luge_phase_t* defined = luge_ppaml_phase(tracer->id, ++last_id, name);
    if (!defined) return not_defined;
    *phase = (ppaml_phase_t){defined, seal_of((uintptr_t)defined)};
    return 0;
}

int ppaml_phase_done(ppaml_phase_t* phase) {
    if (phase) *phase = (ppaml_phase_t){0};
    return 0;
}

int ppaml_phase_start(ppaml_phase_t* phase) {
    return luge_phase_start(name_of(phase)) == LUGE_OK ? 0 : not_written;
}

int ppaml_phase_stop(ppaml_phase_t* phase) {
    return luge_phase_stop(name_of(phase)) == LUGE_OK ? 0 : not_written;
}
