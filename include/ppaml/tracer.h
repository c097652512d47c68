/* ppamltracer's C interface, served by Luge. Link with -lppamltracer; docs/drop-ins.md is the manual.
 *
 * Every function returns 0 for success. */
#ifndef PPAML_TRACER_H
#define PPAML_TRACER_H

/* NOLINTBEGIN(modernize-*): this is C */
#include <ppaml/tracer/internal.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct ppaml_tracer_t ppaml_tracer_t;
typedef struct ppaml_phase_t ppaml_phase_t;

/* For languages that allocate the structs without this header. */
extern const size_t ppaml_tracer_t_size;
extern const size_t ppaml_phase_t_size;

/* Starts the trace BASE.otf. Returns 1 if the tracer is null or the luge program cannot be run, and 2 if the
 * base is null or too many tracers are open. */
int ppaml_tracer_init(ppaml_tracer_t* tracer, const char* report_name_base);
/* The same, with the base in PPAMLTRACER_TRACE_BASE. Returns 5 if that is unset or empty. */
int ppaml_tracer_init_from_env(ppaml_tracer_t* tracer);
/* Completes the trace. Returns 1 if it cannot be written, or the tracer is not open. */
int ppaml_tracer_done(ppaml_tracer_t* tracer);

/* Defines a new phase. Returns 1 if the tracer is not open, or an argument is null. */
int ppaml_phase_init(ppaml_tracer_t* tracer, ppaml_phase_t* phase, const char* name);
/* Never fails. */
int ppaml_phase_done(ppaml_phase_t* phase);

/* Return 2 if the phase or its tracer is done, if the recorder has died, or for a stop without a start. */
int ppaml_phase_start(ppaml_phase_t* phase);
int ppaml_phase_stop(ppaml_phase_t* phase);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
