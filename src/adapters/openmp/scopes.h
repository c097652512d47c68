/* What a thread is inside of, for the OMPT adapter. OMPT does not say which begin an end belongs to, and
 * libomp leaves some ends out, so the end of a scope also ends those inside it. */
#ifndef LUGE_ADAPTERS_OPENMP_SCOPES_H
#define LUGE_ADAPTERS_OPENMP_SCOPES_H

#include "adapters/openmp/constructs.h"

typedef enum scope_sort { IN_REGION, IN_SHARE, IN_TASK, IN_WORK, IN_MASKED, IN_WAIT, IN_LOCK } scope_sort_t;

typedef struct scope {
    scope_sort_t sort;
    luge_name_t name;    /* of the event that is open, or 0 */
    const void* address; /* of the innermost region */
    union {
        struct {
            region_t region; /* which the team's threads read, so a scope never moves */
            uint64_t stack;
            bool is_league;
        };
        struct {
            bool is_worker;
            bool is_of_league;
            unsigned depth; /* the n of its latest loop with `ordered(n)` */
        };
        struct {
            uint64_t task;
            uint64_t suspended; /* the task that the thread goes back to */
        };
    };
} scope_t;

/* The new scope inherits only the address of the one around it. Returns null if there is no room. */
scope_t* push_scope(scope_sort_t sort);
/* Pushes a scope, and starts its event. */
void open_scope(scope_sort_t sort, luge_name_t name);

/* Both return null if there is no such scope. find_scope does not look beyond a share. */
scope_t* top_scope(void);
scope_t* find_scope(scope_sort_t sort);

/* Stops the scope's event and those inside it. Null does nothing. */
void close_scope(scope_t* scope);
/* Closes the scopes inside this one, which stays open. */
void close_inside(const scope_t* scope);

/* Frees the thread's stack of scopes when the thread ends. */
void release_scopes(void);

#endif
