/* The events that both OpenMP adapters write. docs/openmp.md lists them, and analysis/imbalance.cpp reads
 * them. */
#ifndef LUGE_ADAPTERS_OPENMP_CONSTRUCTS_H
#define LUGE_ADAPTERS_OPENMP_CONSTRUCTS_H

#include <stdbool.h>

#include "adapters/adapter.h"

#define OPENMP_GROUP "openmp"

#define PARALLEL "omp parallel"
#define TEAMS "omp teams"
#define SHARE "omp share"
#define LOOP "omp for"
#define SECTIONS "omp sections"
#define TASK "omp task"
#define TASKLOOP "omp taskloop"
#define BARRIER "omp barrier"
#define IMPLICIT_BARRIER "omp implicit barrier"
#define TASKWAIT "omp taskwait"
#define TASKGROUP_WAIT "omp taskgroup wait"
#define CRITICAL_WAIT "omp critical wait"
#define LOCK_WAIT "omp lock wait"
#define ORDERED_WAIT "omp ordered wait"

/* One run of a parallel region. */
typedef struct region {
    luge_name_t name; /* these two are 0 if it is not recorded */
    luge_name_t share;
    uint64_t number;
    const void* place;
} region_t;

/* 0 while nothing records. The place is an address in the program, or null. */
luge_name_t construct_name(const char* construct, const void* place);

/* An address inside the call, and so on its line. */
static inline const void* call_before(const void* return_address) { return (const char*)return_address - 1; }

/* `stack` is as in luge_events_t. These have frames of their own, since events take a kilobyte of the stack
 * and tasks nest deeply. */
void write_call(luge_name_t name, luge_use_t use, uint64_t stack);
region_t start_region(const char* construct, const void* place, uint64_t stack);
void start_share(const region_t* region, unsigned thread_num, unsigned num_threads);

#endif
