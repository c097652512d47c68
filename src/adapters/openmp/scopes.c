/* Each thread's stack of scopes, in a mapping whose pages cost nothing until they are used. */
#include "adapters/openmp/scopes.h"

#include <errno.h>
#include <sys/mman.h>

enum { MOST_SCOPES = 1 << 15 };

static __thread struct {
    scope_t* all;
    size_t depth;
} scopes;

static scope_t* map_scopes(void) {
    const int error = errno;
    void* memory = mmap(NULL, MOST_SCOPES * sizeof(scope_t), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    errno = error;
    return memory != MAP_FAILED ? memory : NULL;
}

scope_t* push_scope(scope_sort_t sort) {
    static bool has_overflowed;
    if (scopes.all == NULL) scopes.all = map_scopes();
    if (scopes.all == NULL || scopes.depth == MOST_SCOPES) {
        if (!__atomic_exchange_n(&has_overflowed, true, __ATOMIC_RELAXED))
            luge_adapter_gap("OpenMP constructs are missing, since there was no memory to nest them in", 0);
        return NULL;
    }
    scope_t* scope = &scopes.all[scopes.depth];
    *scope = (scope_t){.sort = sort, .address = scopes.depth > 0 ? scope[-1].address : NULL};
    scopes.depth++;
    return scope;
}

void open_scope(scope_sort_t sort, luge_name_t name) {
    scope_t* scope = push_scope(sort);
    if (scope != NULL) luge_adapter_use(scope->name = name, LUGE_START);
}

scope_t* top_scope(void) { return scopes.depth > 0 ? &scopes.all[scopes.depth - 1] : NULL; }

scope_t* find_scope(scope_sort_t sort) {
    for (size_t index = scopes.depth; index-- > 0;) {
        if (scopes.all[index].sort == sort) return &scopes.all[index];
        if (scopes.all[index].sort == IN_SHARE) break;
    }
    return NULL;
}

static void close_down_to(size_t depth) {
    while (scopes.depth > depth) {
        const scope_t* scope = &scopes.all[--scopes.depth];
        if (scope->sort == IN_REGION)
            write_call(scope->name, LUGE_STOP, scope->stack);
        else
            luge_adapter_use(scope->name, LUGE_STOP);
    }
}

void close_scope(scope_t* scope) {
    if (scope != NULL) close_down_to(scope - scopes.all);
}

void close_inside(const scope_t* scope) { close_down_to(scope - scopes.all + 1); }

void release_scopes(void) {
    /* A thread that ends the process inside a region still has a team that reads it. */
    if (scopes.all == NULL || scopes.depth > 0) return;
    munmap(scopes.all, MOST_SCOPES * sizeof(scope_t));
    scopes.all = NULL;
}
