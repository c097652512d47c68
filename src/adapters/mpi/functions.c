/* The wrappers, and the table of the functions that are more than timed. */
#include "adapters/mpi/functions.h"

#include "adapters/mpi/meanings.h"

/* A letter for each parameter, or a dot:
 *
 *   c communicator   n T  count and type to send      d t  destination and tag   r request, or k of them at R
 *   C a new one      m U  the same to receive         s g  source and tag        S status, or k of them
 *   o root           v    counts, for each rank       W    their types           f flag
 *   b a buffer whose MPI_IN_PLACE voids n and T       i    index; with j, how many of those, at i
 */
static const struct rule {
    const char* names; /* each between spaces */
    action_t* action;
    const char* parameters;
} rules[] = {
    {" Send Bsend Rsend Ssend ", transfer, ".nTdtc"},
    {" Isend Ibsend Irsend Issend ", transfer, ".nTdtcr"},
    {" Recv ", transfer, ".mUsgcS"},
    {" Irecv ", transfer, ".mUsgcr"},
    {" Sendrecv ", transfer, ".nTdt.mUsgcS"},
    {" Sendrecv_replace ", transfer, ".nTdtsgcS"},
    {" Isendrecv ", transfer, ".nTdt.mUsgcr"},
    {" Isendrecv_replace ", transfer, ".nTdtsgcr"},
    {" Send_init Bsend_init Rsend_init Ssend_init ", prepare_transfer, ".nTdtcr"},
    {" Recv_init ", prepare_transfer, ".mUsgcr"},
    {" Probe ", probe, "sgcS"},
    {" Mprobe ", match, "sgc.S"},
    {" Improbe ", match, "sgcf.S"},
    {" Start ", start_requests, "R"},
    {" Startall ", start_requests, "kR"},
    {" Wait ", await_requests, "RS"},
    {" Waitall ", await_requests, "kRS"},
    {" Waitany ", complete_requests, "kRiS"},
    {" Waitsome Testsome ", complete_requests, "kRjiS"},
    {" Test ", complete_requests, "RfS"},
    {" Testall ", complete_requests, "kRfS"},
    {" Testany ", complete_requests, "kRifS"},
    {" Cancel ", cancel_request, "R"},
    {" Request_free ", free_request, "R"},

    /* Collective operations. The form of each that does not block has a request as its last parameter. */
    {" Barrier ", collective, "c"},
    {" Bcast ", collective, ".nToc"},
    {" Reduce ", collective, "..nT.oc"},
    {" Allreduce Scan Exscan ", collective, "..nT.c"},
    {" Reduce_scatter_block ", exchange, "..nT.c"},
    {" Reduce_scatter ", exchange, "..vT.c"},
    {" Gather ", collective, "bnT.mUoc"},
    {" Gatherv ", collective, "bnT....oc"},
    {" Scatter ", collective, ".mUbnToc"},
    {" Scatterv ", collective, "....bnToc"},
    {" Allgather ", collective, "....nTc"},
    {" Allgatherv ", collective, "bnT....c"},
    {" Alltoall ", exchange, "....nTc"},
    {" Alltoallv ", exchange, ".....v.Tc"},
    {" Alltoallw ", exchange, ".....v.Wc"},
    {" Neighbor_allgather Neighbor_alltoall ", collective, ".nT...c"},
    {" Neighbor_allgatherv ", collective, ".nT....c"},
    {" Neighbor_alltoallv Neighbor_alltoallw ", collective, "........c"},

    {" Comm_dup ", make_communicator, "cC"},
    {" Comm_idup ", make_communicator, "cCr"},
    {" Comm_idup_with_info ", make_communicator, "c.Cr"},
    {" Comm_dup_with_info Comm_create Cart_sub Intercomm_merge ", make_communicator, "c.C"},
    {" Comm_split ", make_communicator, "c..C"},
    {" Comm_split_type ", make_communicator, "c...C"},
    {" Comm_create_group ", make_communicator, "...C"},
    {" Cart_create Graph_create Intercomm_create ", make_communicator, "c....C"},
    {" Dist_graph_create ", make_communicator, "c.......C"},
    {" Dist_graph_create_adjacent ", make_communicator, "c........C"},
    {" Comm_free Comm_disconnect ", free_communicator, "C"},
    {" Type_free ", free_type, ""},
    {" Init Init_thread ", initialise, ""},
    {" Finalize ", finalise, ""},
};

static const struct rule only_timed = {"", NULL, ""};

static const struct rule* rule_for(const char* between_spaces) {
    for (size_t index = 0; index < sizeof rules / sizeof rules[0]; index++)
        if (strstr(rules[index].names, between_spaces) != NULL) return &rules[index];
    return &only_timed;
}

/* Needs no lock, since threads that race here write the same values. */
__attribute__((noinline)) static const struct rule* find_rule(function_t* function) {
    char name[80] = " ";
    strncat(name, function->text + strlen("MPI_"), sizeof name - 3);
    size_t size = strlen(name);
    function->has_large_counts = strcmp(name + size - 2, "_c") == 0;
    if (function->has_large_counts) size -= 2;
    memcpy(name + size, " ", 2);

    const struct rule* rule = rule_for(name);
    if (rule == &only_timed && name[1] == 'I') {
        name[1] = ' ';
        name[2] = (char)(name[2] - 'a' + 'A');
        const struct rule* blocking = rule_for(name + 1);
        if (blocking->action == collective || blocking->action == exchange) rule = blocking;
        if (rule == blocking) function->positions['r'] = (uint8_t)(strlen(rule->parameters) + 1);
    }
    for (uint8_t index = 0; rule->parameters[index] != 0; index++)
        function->positions[(unsigned char)rule->parameters[index]] = index + 1;
    __atomic_store_n(&function->rule, rule, __ATOMIC_RELEASE);
    return rule;
}

int run(mpi_call_t* call) {
    unlock_state();
    luge_call_start(&call->call);
    call->result = luge_call_with(&call->call, call->words);
    lock_state();
    return (int)call->result.integer;
}

static luge_name_t name_of(function_t* function) {
    luge_name_t name = __atomic_load_n(&function->name, __ATOMIC_ACQUIRE);
    if (__builtin_expect(name == 0, 0)) {
        name = define_function(function->text);
        __atomic_store_n(&function->name, name, __ATOMIC_RELEASE);
    }
    return name;
}

__attribute__((noinline)) static luge_any_result_t wrap(function_t* function, uint64_t* words) {
    mpi_call_t call;
    call.function = function;
    call.words = words;
    luge_call_open_named(&call.call, luge_is_recording(LUGE_KIND_MPI) ? name_of(function) : 0);
    const struct rule* rule = __atomic_load_n(&function->rule, __ATOMIC_ACQUIRE);
    if (rule == NULL) rule = find_rule(function);
    if (rule->action != NULL && (mpi.is_running || rule->action == initialise)) {
        lock_state();
        rule->action(&call);
        unlock_state();
    } else {
        luge_call_start(&call.call);
        call.result = luge_call_with(&call.call, words);
    }
    luge_call_stop(&call.call);
    if (rule->action != NULL && (int)call.result.integer != MPI_SUCCESS)
        luge_note_int(&call.call.events, "error", (int)call.result.integer);
    luge_call_end(&call.call);
    return call.result;
}

/* Open MPI and MPICH have MPI_Send and PMPI_Send at one address, and their Fortran bindings call one of the
 * two.
 */
#define FUNCTION(name)                                                      \
    LUGE_API luge_any_result_t luge_wrap_PMPI_##name(LUGE_ANY_PARAMETERS) { \
        static function_t function = {"MPI_" #name};                        \
        uint64_t words[] = {LUGE_ANY_ARGUMENTS};                            \
        return wrap(&function, words);                                      \
    }
#include "mpi_functions.h"
