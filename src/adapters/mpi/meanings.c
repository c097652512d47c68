#include "adapters/mpi/meanings.h"

#include <string.h>

/* The first row that has a function counts. */
static const struct {
    luge_meaning_t meaning;
    const char* names;
} meanings[] = {
    {LUGE_MEANING_JOB_START, "Init Init_thread Session_init"},
    {LUGE_MEANING_JOB_END, "Finalize Session_finalize"},
    {LUGE_MEANING_JOB_ABORT, "Abort"},
    {LUGE_MEANING_JOB_BARRIER, "Barrier"},
    {LUGE_MEANING_JOB_EXCHANGE, "Allgather Alltoall Allreduce"},
    {LUGE_MEANING_JOB_POLL,
     "Test Testall Testany Testsome Iprobe Improbe Request_get_status* Parrived Win_test"},
    {LUGE_MEANING_JOB_POST,
     "Isend Ibsend Irsend Issend Irecv Imrecv Isendrecv* Bsend Start Startall Pready* Cancel Request_free "
     "Win_post Comm_idup* File_i*"},
    {LUGE_MEANING_FILE_ACCESS, "File_read File_read_at File_write File_write_at File_seek File_delete"},
    {LUGE_MEANING_REMOTE_UNLOCK, "Win_unlock*"},
    {LUGE_MEANING_REMOTE_ACCESS,
     "Put Get Accumulate Get_accumulate Rput Rget Raccumulate Rget_accumulate Fetch_and_op Compare_and_swap "
     "Win_lock* Win_flush*"},
    {LUGE_MEANING_NONE, "File_get_position_shared"},
    {LUGE_MEANING_JOB_LOCAL,
     "Wtime Wtick Initialized Finalized Query_thread Is_thread_main Get_* Type_* Group_* Info_* Op_* T_* "
     "Status_* Aint_* Abi_* Attr_* Keyval_* Error_* Errhandler_* Add_error_* Remove_error_* Grequest_* Pack* "
     "Unpack* Address Alloc_mem Free_mem Reduce_local Test_cancelled Buffer_attach *_attach_buffer "
     "*_errhandler *_keyval *_attr *_set_name Comm_rank Comm_size Comm_group Comm_compare Comm_remote_* "
     "Comm_test_inter Comm_get_* Session_get_* Win_get_* Win_shared_query File_get_* Dims_create Topo_test "
     "Cart_coords Cart_get Cart_map Cart_rank Cart_shift Cartdim_get Graph_get Graph_map Graph_neighbors* "
     "Graphdims_get Dist_graph_neighbors* Send_init Bsend_init Rsend_init Ssend_init Recv_init"},
};

static bool matches(const char* word, size_t size, const char* name) {
    const size_t name_size = strlen(name);
    if (word[size - 1] == '*') return strncmp(word, name, size - 1) == 0;
    if (word[0] == '*')
        return name_size >= size && strncmp(word + 1, name + name_size - size + 1, size - 1) == 0;
    return size == name_size && strncmp(word, name, size) == 0;
}

bool is_among(const char* list, const char* name) {
    while (*list != 0) {
        const size_t size = strcspn(list, " ");
        if (matches(list, size, name)) return true;
        list += size + strspn(list + size, " ");
    }
    return false;
}

luge_meaning_t meaning_of(const char* name) {
    for (size_t index = 0; index < sizeof meanings / sizeof meanings[0]; index++)
        if (is_among(meanings[index].names, name)) return meanings[index].meaning;
    return LUGE_MEANING_NONE;
}
