/* What the adapter needs of the program's MPI library. It is compiled once for each ABI, against that mpi.h.
 */
#ifndef LUGE_ADAPTERS_MPI_LIBRARY_H
#define LUGE_ADAPTERS_MPI_LIBRARY_H

#include <stdbool.h>
#include <stdint.h>

#ifdef LUGE_STANDARD_ABI
#include "adapters/mpi/standard_abi.h"
#else
#include <mpi.h>
#endif

/* The mpi.h may be older than sessions. Each ABI has one size for these two handles. */
typedef MPI_Comm session_t;

#define LIBRARY_FUNCTIONS(X)       \
    X(Cart_shift);                 \
    X(Cartdim_get);                \
    X(Comm_group);                 \
    X(Comm_rank);                  \
    X(Comm_remote_group);          \
    X(Comm_test_inter);            \
    X(Dist_graph_neighbors);       \
    X(Dist_graph_neighbors_count); \
    X(Error_class);                \
    X(Get_elements_x);             \
    X(Graph_neighbors);            \
    X(Graph_neighbors_count);      \
    X(Group_free);                 \
    X(Group_rank);                 \
    X(Group_size);                 \
    X(Group_translate_ranks);      \
    X(Query_thread);               \
    X(Test_cancelled);             \
    X(Topo_test);                  \
    X(Type_size_x)

extern struct library {
#define X(name) __typeof__(&PMPI_##name) name
    LIBRARY_FUNCTIONS(X);
#undef X
    int (*Group_from_session_pset)(session_t, const char*, MPI_Group*); /* null before MPI 4 */
    MPI_Comm world;
    MPI_Comm no_comm;
    MPI_Datatype no_type;
    bool is_running; /* while MPI_Init or a session holds; at other times, calls are only timed */
    bool is_threaded;
} mpi;

/* A handle is a pointer in Open MPI, and an int in MPICH. */
#define HANDLE(type, word) ((type)(uintptr_t)(word))
#define KEY(handle) ((uint64_t)(uintptr_t)(handle))

/* Guards all of the adapter's state. It is never held during the program's own call. To take it
 * twice, or to let go of it twice, is the same as once. */
void lock_state(void);
void unlock_state(void);

/* 0 for a type that the library is about to refuse. */
uint64_t bytes_of(int64_t count, MPI_Datatype type);
void forget_types(void);

uint64_t received_bytes(const MPI_Status* status);
bool was_cancelled(const MPI_Status* status);
/* Whether a receive with that result has used up a message. */
bool has_received(int result);

#endif
