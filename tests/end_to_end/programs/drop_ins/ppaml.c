// Usage: ppaml two|misuse|done|return|exit|_Exit|quick_exit|abort
#include <assert.h>
#include <ppaml/tracer.h>
#include <stdlib.h>
#include <string.h>

static ppaml_tracer_t tracer;
static ppaml_phase_t outer, inner;

static void descend(int levels) {
    assert(ppaml_phase_start(&inner) == 0);
    if (levels > 1) descend(levels - 1);
    assert(ppaml_phase_stop(&inner) == 0);
}

static void work(void) {
    assert(ppaml_phase_init(&tracer, &outer, "outer") == 0);
    assert(ppaml_phase_init(&tracer, &inner, "in\"ner") == 0);
    assert(ppaml_phase_start(&outer) == 0);
    descend(2);
    assert(ppaml_phase_stop(&outer) == 0);
}

static void two_tracers(void) {
    ppaml_tracer_t other;
    ppaml_phase_t same_name, unused;
    assert(ppaml_tracer_init(&other, "other") == 0);
    work();
    assert(ppaml_phase_init(&other, &same_name, "outer") == 0);
    assert(ppaml_phase_init(&other, &unused, "unused") == 0);
    assert(ppaml_phase_start(&same_name) == 0);
    assert(ppaml_tracer_done(&tracer) == 0);
    assert(ppaml_phase_stop(&same_name) == 0);
    assert(ppaml_tracer_done(&other) == 0);
}

static void misuse(void) {
    ppaml_tracer_t bad;
    ppaml_phase_t phase;
    memset(&bad, 0xa5, sizeof bad);
    memset(&phase, 0xa5, sizeof phase);
    assert(ppaml_phase_start(&phase) == 2 && ppaml_phase_stop(&phase) == 2);
    assert(ppaml_phase_init(&bad, &phase, "unopened") == 1 && ppaml_tracer_done(&bad) == 1);

    assert(ppaml_tracer_init(NULL, "base") == 1 && ppaml_tracer_init(&bad, NULL) == 2);
    assert(ppaml_tracer_done(NULL) == 1 && ppaml_phase_done(NULL) == 0);
    assert(ppaml_phase_start(NULL) == 2 && ppaml_phase_stop(NULL) == 2);
    assert(ppaml_phase_init(NULL, &phase, "name") == 1 && ppaml_phase_init(&tracer, NULL, "name") == 1);
    assert(ppaml_phase_init(&tracer, &phase, NULL) == 1);

    setenv("PPAMLTRACER_TRACE_BASE", "", 1);
    assert(ppaml_tracer_init_from_env(&bad) == 5);
    unsetenv("PPAMLTRACER_TRACE_BASE");
    assert(ppaml_tracer_init_from_env(&bad) == 5);
    assert(ppaml_tracer_init(&bad, "missing/folder/base") == 0 && ppaml_tracer_done(&bad) == 1);

    work();
    assert(ppaml_phase_stop(&outer) == 2);
    assert(ppaml_phase_done(&outer) == 0 && ppaml_phase_start(&outer) == 2);
    assert(ppaml_tracer_done(&tracer) == 0 && ppaml_tracer_done(&tracer) == 1);
    assert(ppaml_phase_start(&inner) == 2 && ppaml_phase_init(&tracer, &phase, "late") == 1);
}

int main(int argc, char** argv) {
    const char* how = argv[argc - 1];
    assert(ppaml_tracer_t_size == 16 && ppaml_phase_t_size == 16);
    assert(ppaml_tracer_init_from_env(&tracer) == 0);
    if (strcmp(how, "two") == 0)
        two_tracers();
    else if (strcmp(how, "misuse") == 0)
        misuse();
    else
        work();
    if (strcmp(how, "done") == 0) assert(ppaml_phase_done(&outer) == 0 && ppaml_tracer_done(&tracer) == 0);
    if (strcmp(how, "exit") == 0) exit(3);
    if (strcmp(how, "_Exit") == 0) _Exit(3);
    if (strcmp(how, "quick_exit") == 0) quick_exit(3);
    if (strcmp(how, "abort") == 0) abort();
    return 0;
}
