/* What a thread is inside of, for the OMPT adapter. OMPT does not say which begin an end belongs to, and
 * libomp leaves some ends out, so the end of a scope also ends those inside it. */
#ifndef LUGE_ADAPTERS_OPENMP_SCOPES_H
#define LUGE_ADAPTERS_OPENMP_SCOPES_H

#include "adapters/openmp/constructs.h"

typedef enum scope_sort { IN_REGION, IN_SHARE, IN_TASK, IN_WORK, IN_MASKED, IN_WAIT, IN_LOCK } scope_sort_t;

typedef struct scope {
    scope_sort_t sort;
    luge_name_t name;  /* of the event that is open, or 0 */
    const void* place; /* of the innermost region */
    union {
        struct {
            region_t region; /* which the team's threads read, so a scope never moves */
            uint64_t stack;
            bool is_league;
        };
        struct {
            bool is_worker;
            bool is_of_league;
        };
        struct {
            uint64_t task;
            uint64_t suspended; /* the task that the thread goes back to */
        };
    };
} scope_t;

/* With that sort, the place of the scope around it and nothing else. Null if there is no room. */
scope_t* push_scope(scope_sort_t sort);
/* Also starts the event. */
void open_scope(scope_sort_t sort, luge_name_t name);

/* Both are null if there is none. The second does not look beyond a share. */
scope_t* top_scope(void);
scope_t* find_scope(scope_sort_t sort);

/* Stops its event and those inside it. Null does nothing. */
void close_scope(scope_t* scope);
/* Only those inside it. */
void close_inside(const scope_t* scope);

/* At the thread's end. */
void release_scopes(void);

#endif
