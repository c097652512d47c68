/* Lets an adapter call its library from outside a wrapper, as in a callback, and pass its own wrappers by. */
#ifndef LUGE_ADAPTERS_OWN_CALLS_H
#define LUGE_ADAPTERS_OWN_CALLS_H

#include <errno.h>

#include "adapters/adapter.h"

typedef struct inner_calls {
    luge_wrapped_t wrapped;
    int error;
} inner_calls_t;

/* `kept` must be a local variable of the caller. */
static inline void begin_inner_calls(inner_calls_t* kept) {
    *kept = (inner_calls_t){luge_adapter_wrapped, errno};
    luge_adapter_wrapped.outermost = (uintptr_t)kept;
    luge_adapter_wrapped.open = 0;
}

static inline void end_inner_calls(const inner_calls_t* kept) {
    luge_adapter_wrapped = kept->wrapped;
    errno = kept->error;
}

#endif
