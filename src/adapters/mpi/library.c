#include "adapters/mpi/library.h"

#include <pthread.h>

#include "adapters/adapter.h"
#include "adapters/table.h"

#ifdef OPEN_MPI
/* Open MPI's constants are the addresses of variables, and the adapter is not linked to it. */
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)luge_adapter_symbol(#global))
#endif

struct library mpi;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static table_t sizes_plus_one;

__attribute__((constructor)) static void find_library(void) {
    mpi.world = MPI_COMM_WORLD;
    mpi.no_comm = MPI_COMM_NULL;
    mpi.no_type = MPI_DATATYPE_NULL;
    bool is_whole = mpi.world != 0;
#define X(name) is_whole &= (mpi.name = (__typeof__(mpi.name))luge_adapter_symbol("PMPI_" #name)) != NULL
    LIBRARY_FUNCTIONS(X);
#undef X
    if (!is_whole) luge_adapter_refuse("MPI calls are missing, since the library is older than MPI 3.0");
}

void lock_state(void) {
    if (mpi.is_threaded) pthread_mutex_lock(&mutex);
}

void unlock_state(void) {
    if (mpi.is_threaded) pthread_mutex_unlock(&mutex);
}

uint64_t bytes_of(int64_t count, MPI_Datatype type) {
    if (count <= 0 || type == 0 || type == mpi.no_type) return 0;
    MPI_Count size = (MPI_Count)table_get(&sizes_plus_one, KEY(type)) - 1;
    if (size < 0 && (mpi.Type_size_x(type, &size) != MPI_SUCCESS || size < 0 ||
                     !table_set(&sizes_plus_one, KEY(type), size + 1)))
        return 0;
    return count * size;
}

void forget_types(void) { table_clear(&sizes_plus_one); }

/* These fields are part of each ABI, and MPI_Get_count would cost as much as all the rest. */
#ifdef OPEN_MPI
uint64_t received_bytes(const MPI_Status* status) { return status->_ucount; }
bool was_cancelled(const MPI_Status* status) { return status->_cancelled != 0; }
#else
uint64_t received_bytes(const MPI_Status* status) {
    return (uint64_t)((uint32_t)status->count_hi_and_cancelled >> 1) << 32 | (uint32_t)status->count_lo;
}
bool was_cancelled(const MPI_Status* status) { return (status->count_hi_and_cancelled & 1) != 0; }
#endif

bool has_received(int result) {
    int class = MPI_ERR_OTHER;
    return result == MPI_SUCCESS ||
           (mpi.Error_class(result, &class) == MPI_SUCCESS && class == MPI_ERR_TRUNCATE);
}
