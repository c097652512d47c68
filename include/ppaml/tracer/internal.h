/* The caller allocates these, so their sizes are fixed. Their members are private. */
#ifndef PPAML_TRACER_INTERNAL_H
#define PPAML_TRACER_INTERNAL_H

#include <stdint.h>

struct ppaml_tracer_t {
    int64_t id;
    uint64_t seal;
};

struct ppaml_phase_t {
    const void* name;
    uint32_t seal;
};

#endif
