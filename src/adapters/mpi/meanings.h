/* Defines the names of MPI's functions and events, with what they mean to an analysis. */
#ifndef LUGE_ADAPTERS_MPI_MEANINGS_H
#define LUGE_ADAPTERS_MPI_MEANINGS_H

#include "adapters/wrapper.h"

/* Whether the name is one of the words of the list. A word may start or end with a `*`. */
bool is_among(const char* list, const char* name);

/* Takes a function's name without "MPI_", and without the "_c" of its form with large counts. */
luge_meaning_t meaning_of(const char* name);

/* `kept` remembers the name. */
LUGE_INLINE void add_instant(luge_call_t* call, luge_name_t* kept, const char* text, luge_meaning_t meaning) {
    const bool is_flow = meaning == LUGE_MEANING_MESSAGE || meaning == LUGE_MEANING_SIGNAL;
    luge_name_t name = __atomic_load_n(kept, __ATOMIC_ACQUIRE);
    if (__builtin_expect(name == 0, 0)) {
        name = luge_kept_spec(kept, &(luge_name_spec_t){.kind = LUGE_KIND_MPI,
                                                        .group = "mpi",
                                                        .text = text,
                                                        .role = is_flow ? LUGE_ROLE_FLOW : LUGE_ROLE_INSTANT,
                                                        .meaning = meaning});
    }
    luge_call_instant(call, name);
}

#endif
