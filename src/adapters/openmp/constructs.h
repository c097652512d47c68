/* The events that both OpenMP adapters write. docs/openmp.md lists them. */
#ifndef LUGE_ADAPTERS_OPENMP_CONSTRUCTS_H
#define LUGE_ADAPTERS_OPENMP_CONSTRUCTS_H

#include <stdbool.h>

#include "adapters/adapter.h"

#define OPENMP_GROUP "openmp"

typedef struct construct {
    const char* text;
    luge_meaning_t meaning;
} construct_t;

#define CONSTRUCT(text, meaning) ((construct_t){text, LUGE_MEANING_##meaning})

#define PARALLEL CONSTRUCT("omp parallel", REGION)
#define TEAMS CONSTRUCT("omp teams", REGION)
#define SHARE CONSTRUCT("omp share", SHARE)
#define LOOP CONSTRUCT("omp for", LOOP)
#define SECTIONS CONSTRUCT("omp sections", SECTIONS)
#define SINGLE CONSTRUCT("omp single", SINGLE)
#define WORKSHARE CONSTRUCT("omp workshare", NONE)
#define DISTRIBUTE CONSTRUCT("omp distribute", NONE)
#define SCOPE CONSTRUCT("omp scope", NONE)
#define MASKED CONSTRUCT("omp masked", MASKED)
#define TASK CONSTRUCT("omp task", TASK)
#define TASKLOOP CONSTRUCT("omp taskloop", NONE)
#define BARRIER CONSTRUCT("omp barrier", TEAM_BARRIER)
#define IMPLICIT_BARRIER CONSTRUCT("omp implicit barrier", IMPLICIT_BARRIER)
#define TASKWAIT CONSTRUCT("omp taskwait", TASK_WAIT)
#define TASKGROUP_WAIT CONSTRUCT("omp taskgroup wait", TASK_WAIT)
#define CRITICAL_WAIT CONSTRUCT("omp critical wait", LOCK_WAIT)
#define LOCK_WAIT CONSTRUCT("omp lock wait", LOCK_WAIT)
#define ORDERED_WAIT CONSTRUCT("omp ordered wait", TURN_WAIT)

/* One run of a parallel region. */
typedef struct region {
    luge_name_t name; /* `name` and `share` are 0 if the run is not recorded */
    luge_name_t share;
    uint64_t number;
    const void* address;
} region_t;

/* Returns 0 while nothing records. The address is the construct's in the program, or null. */
luge_name_t construct_name(construct_t construct, const void* address);

/* An address inside the call, and so on its line. */
static inline const void* call_before(const void* return_address) { return (const char*)return_address - 1; }

/* `stack` is as in luge_events_t. These functions have frames of their own, since events take a kilobyte of
 * the stack and tasks nest deeply. */
void write_call(luge_name_t name, luge_use_t use, uint64_t stack);
region_t start_region(construct_t construct, const void* address, uint64_t stack);
void start_share(const region_t* region, unsigned thread_num, unsigned num_threads);

/* In a loop with `ordered(n)`, an iteration waits at `depend(sink)` until the one that it names has passed
 * `depend(source)`. Both take that iteration's n counters. */
void start_sink(luge_name_t name, uint64_t stack, const uint64_t* counters, unsigned depth);
void write_source(const uint64_t* counters, unsigned depth);

#endif
