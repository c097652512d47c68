/* The table of the functions that are more than timed. */
#include "adapters/mpi/functions.h"
#include "adapters/mpi/meanings.h"

/* A letter for each parameter, or a dot:
 *
 *   c communicator   n T  count and type to send      d t  destination and tag   r request, or k of them at R
 *   w window         m U  the same to receive         s g  source and tag        S status, or k of them
 *   F file           v    counts, for each rank       W    their types           f flag
 *   o root           p    partitions, of n or m each  G    group                 l sort of lock
 *   b a buffer whose MPI_IN_PLACE voids n and T       i    index; with j, how many of those, at i
 *   C X Y e  where a communicator, a window, a file or a session is that the call makes or frees
 */
typedef struct rule {
    const char* names;
    action_t* action;
    const char* parameters;
    luge_collective_t operation;
} rule_t;

#define IS(operation) LUGE_COLLECTIVE_##operation

static const rule_t rules[] = {
    {"Send Bsend Rsend Ssend", transfer, ".nTdtc"},
    {"Isend Ibsend Irsend Issend", transfer, ".nTdtcr"},
    {"Recv", transfer, ".mUsgcS"},
    {"Irecv", transfer, ".mUsgcr"},
    {"Sendrecv", transfer, ".nTdt.mUsgcS"},
    {"Sendrecv_replace", transfer, ".nTdtsgcS"},
    {"Isendrecv", transfer, ".nTdt.mUsgcr"},
    {"Isendrecv_replace", transfer, ".nTdtsgcr"},
    {"Send_init Bsend_init Rsend_init Ssend_init", prepare_transfer, ".nTdtcr"},
    {"Recv_init", prepare_transfer, ".mUsgcr"},
    {"Psend_init", prepare_transfer, ".pnTdtc.r"},
    {"Precv_init", prepare_transfer, ".pmUsgc.r"},
    {"Probe", probe, "sgcS"},
    {"Iprobe", probe, "sgcfS"},
    {"Mprobe", match, "sgc.S"},
    {"Improbe", match, "sgcf.S"},
    {"Start", start_requests, "R"},
    {"Startall", start_requests, "kR"},
    {"Wait", complete_requests, "RS"},
    {"Waitall", complete_requests, "kRS"},
    {"Waitany", complete_requests, "kRiS"},
    {"Waitsome Testsome", complete_requests, "kRjiS"},
    {"Test", complete_requests, "RfS"},
    {"Testall", complete_requests, "kRfS"},
    {"Testany", complete_requests, "kRifS"},
    {"Cancel", cancel_request, "R"},
    {"Request_free", free_request, "R"},

    /* Each of these has a form that does not block, and a persistent one. */
    {"Barrier", collective, "c", IS(BARRIER)},
    {"Bcast", collective, ".nToc", IS(BROADCAST)},
    {"Reduce", collective, "..nT.oc", IS(REDUCE)},
    {"Allreduce", collective, "..nT.c", IS(ALL_REDUCE)},
    {"Scan", collective, "..nT.c", IS(SCAN)},
    {"Exscan", collective, "..nT.c", IS(EXCLUSIVE_SCAN)},
    {"Reduce_scatter_block", exchange, "..nT.c", IS(REDUCE_SCATTER_BLOCK)},
    {"Reduce_scatter", exchange, "..vT.c", IS(REDUCE_SCATTER)},
    {"Gather", collective, "bnT.mUoc", IS(GATHER)},
    {"Gatherv", collective, "bnT....oc", IS(GATHER_V)},
    {"Scatter", collective, ".mUbnToc", IS(SCATTER)},
    {"Scatterv", collective, "....bnToc", IS(SCATTER_V)},
    {"Allgather", collective, "....nTc", IS(ALL_GATHER)},
    {"Allgatherv", collective, "bnT....c", IS(ALL_GATHER_V)},
    {"Alltoall", exchange, "....nTc", IS(ALL_TO_ALL)},
    {"Alltoallv", exchange, ".....v.Tc", IS(ALL_TO_ALL_V)},
    {"Alltoallw", exchange, ".....v.Wc", IS(ALL_TO_ALL_W)},
    {"Neighbor_allgather Neighbor_alltoall", collective, ".nT...c", IS(NEIGHBOURS)},
    {"Neighbor_allgatherv", collective, ".nT....c", IS(NEIGHBOURS)},
    {"Neighbor_alltoallv Neighbor_alltoallw", collective, "........c", IS(NEIGHBOURS)},

    {"Comm_dup", make_communicator, "cC", IS(CREATE_HANDLE)},
    {"Comm_idup", make_communicator, "cCr", IS(CREATE_HANDLE)},
    {"Comm_idup_with_info", make_communicator, "c.Cr", IS(CREATE_HANDLE)},
    {"Comm_dup_with_info Comm_create Cart_sub Intercomm_merge", make_communicator, "c.C", IS(CREATE_HANDLE)},
    {"Comm_split", make_communicator, "c..C", IS(CREATE_HANDLE)},
    {"Comm_split_type", make_communicator, "c...C", IS(CREATE_HANDLE)},
    {"Cart_create Graph_create", make_communicator, "c....C", IS(CREATE_HANDLE)},
    {"Dist_graph_create", make_communicator, "c.......C", IS(CREATE_HANDLE)},
    {"Dist_graph_create_adjacent", make_communicator, "c........C", IS(CREATE_HANDLE)},
    /* These are collective among the members of what they make. */
    {"Comm_create_group", make_communicator, "...C"},
    {"Comm_create_from_group Comm_accept Comm_connect", make_communicator, "....C"},
    {"Intercomm_create", make_communicator, ".....C"},
    {"Intercomm_create_from_groups", make_communicator, ".......C"},
    {"Comm_free Comm_disconnect", free_handle, "C", IS(DESTROY_HANDLE)},
    {"Type_free", free_type, ""},

    {"Win_create", make_window_or_file, "....cX", IS(WINDOW)},
    {"Win_allocate Win_allocate_shared", make_window_or_file, "...c.X", IS(WINDOW)},
    {"Win_create_dynamic", make_window_or_file, ".cX", IS(WINDOW)},
    {"Win_free", free_handle, "X", IS(WINDOW)},
    {"Win_fence", collective, ".w", IS(WINDOW)},
    {"Win_set_info", collective, "w", IS(WINDOW)},
    {"Win_post", open_exposure, "G.w"},
    {"Win_wait", close_exposure, "w"},
    {"Win_test", close_exposure, "wf"},
    {"Win_start", open_access, "G.w"},
    {"Win_complete", close_access, "w"},
    {"Win_lock", lock_remote, "ld.w"},
    {"Win_lock_all", lock_remote, ".w"},
    {"Win_unlock", unlock_remote, "dw"},
    {"Win_unlock_all", unlock_remote, "w"},
    {"Win_flush Win_flush_local", access_remote, "dw"},
    {"Win_flush_all Win_flush_local_all", access_remote, "w"},
    {"Put Get", access_remote, ".nTd...w"},
    {"Rput Rget", access_remote, ".nTd...wr"},
    {"Accumulate", access_remote, ".nTd....w"},
    {"Raccumulate", access_remote, ".nTd....wr"},
    {"Get_accumulate", access_remote, "....nTd....w"},
    {"Rget_accumulate", access_remote, "....nTd....wr"},
    {"Fetch_and_op", access_remote, "...d..w"},
    {"Compare_and_swap", access_remote, "....d.w"},

    {"File_open", make_window_or_file, "c...Y", IS(FILE)},
    {"File_close", free_handle, "Y", IS(FILE)},
    {"File_set_size File_set_info File_set_view File_set_atomicity File_preallocate File_sync "
     "File_seek_shared "
     "*_all_end *_ordered_end",
     collective, "F", IS(FILE)},
    {"File_read_all* File_write_all* File_read_ordered* File_write_ordered*", collective, "F.nT", IS(FILE)},
    {"File_read_at_all* File_write_at_all*", collective, "F..nT", IS(FILE)},
    {"File_iread_all File_iwrite_all", collective, "F.nTr", IS(FILE)},
    {"File_iread_at_all File_iwrite_at_all", collective, "F..nTr", IS(FILE)},

    {"Init Init_thread", initialise, ""},
    {"Finalize", finalise, ""},
    {"Session_init", start_session, "..e"},
    {"Session_finalize", end_session, "e"},
};

static const rule_t* rule_for(const char* name) {
    for (size_t index = 0; index < sizeof rules / sizeof rules[0]; index++)
        if (is_among(rules[index].names, name)) return &rules[index];
    return NULL;
}

static bool cut_suffix(char* name, const char* suffix) {
    if (strlen(name) < strlen(suffix)) return false;
    char* end = name + strlen(name) - strlen(suffix);
    if (strcmp(end, suffix) != 0) return false;
    *end = 0;
    return true;
}

/* The rule of the blocking operation, if this is another form of it. The request is its last parameter, after
 * an info in the persistent form. */
static const rule_t* rule_of_form(function_t* function, char* name) {
    const bool is_persistent = cut_suffix(name, "_init");
    if (!is_persistent) {
        if (*name++ != 'I') return NULL;
        *name = (char)(*name - 'a' + 'A');
    }
    const rule_t* rule = rule_for(name);
    if (rule == NULL || (rule->action != collective && rule->action != exchange)) return NULL;
    function->is_persistent = is_persistent;
    function->positions['r'] = (uint8_t)(strlen(rule->parameters) + (is_persistent ? 2 : 1));
    return rule;
}

/* Needs no lock, since threads that race here write the same values. */
void describe(function_t* function) {
    char name[80] = "";
    strncat(name, strchr(function->text, '_') + 1, sizeof name - 1);
    function->has_large_counts = cut_suffix(name, "_c") || is_among("Psend_init Precv_init", name);
    luge_meaning_t meaning = meaning_of(name);
    const rule_t* rule = rule_for(name);
    if (rule == NULL && (rule = rule_of_form(function, name)) != NULL && !function->is_persistent)
        meaning = LUGE_MEANING_JOB_POST;
    function->meaning = meaning;
    if (rule != NULL) {
        function->action = rule->action;
        function->operation = rule->operation;
        for (uint8_t index = 0; rule->parameters[index] != 0; index++)
            function->positions[(unsigned char)rule->parameters[index]] = index + 1;
    }
    __atomic_store_n(&function->is_described, true, __ATOMIC_RELEASE);
}
