#include "adapters/mpi/library.h"

#include <dlfcn.h>
#include <pthread.h>

#include "adapters/adapter.h"
#include "adapters/table.h"

#ifdef OPEN_MPI
/* From version 6 on, the variables may be in a library that the one with the functions needs. */
static void* find_variable(const char* name) {
    void* variable = luge_adapter_symbol(name);
    if (variable == NULL) variable = dlsym(RTLD_DEFAULT, name);
    Dl_info place;
    if (variable == NULL && dladdr(luge_adapter_symbol("PMPI_Send"), &place) != 0) {
        void* library = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
        if (library != NULL) variable = dlsym(library, name), dlclose(library);
        dlerror(); /* or the program would find it */
    }
    return variable;
}

/* Open MPI's constants are the addresses of variables, and the adapter is not linked to it. */
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)find_variable(#global))
#endif

struct library mpi;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static __thread bool holds_mutex;
static table_t sizes_plus_one;

__attribute__((constructor)) static void find_library(void) {
    mpi.world = MPI_COMM_WORLD;
    mpi.no_comm = MPI_COMM_NULL;
    mpi.no_type = MPI_DATATYPE_NULL;
    bool is_whole = mpi.world != 0;
#define X(name) is_whole &= (mpi.name = (__typeof__(mpi.name))luge_adapter_symbol("PMPI_" #name)) != NULL
    LIBRARY_FUNCTIONS(X);
#undef X
    mpi.Group_from_session_pset = luge_adapter_symbol("PMPI_Group_from_session_pset");
    if (!is_whole) luge_adapter_refuse("MPI calls are missing, since the library is older than MPI 3.0");
}

void lock_state(void) {
    if (!mpi.is_threaded || holds_mutex) return;
    pthread_mutex_lock(&mutex);
    holds_mutex = true;
}

void unlock_state(void) {
    if (!mpi.is_threaded || !holds_mutex) return;
    holds_mutex = false;
    pthread_mutex_unlock(&mutex);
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

#ifdef LUGE_STANDARD_ABI
uint64_t received_bytes(const MPI_Status* status) {
    MPI_Count bytes = 0;
    return mpi.Get_elements_x(status, MPI_BYTE, &bytes) == MPI_SUCCESS && bytes > 0 ? bytes : 0;
}
bool was_cancelled(const MPI_Status* status) {
    int flag = 0;
    return mpi.Test_cancelled(status, &flag) == MPI_SUCCESS && flag != 0;
}
#elif defined(OPEN_MPI)
/* These fields are part of the two older ABIs, and asking for them would cost as much as all the rest. */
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
