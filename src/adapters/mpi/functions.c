/* The wrappers. */
#include "adapters/mpi/functions.h"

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
        name = luge_kept_spec(
            &function->name,
            &(luge_name_spec_t){
                .kind = LUGE_KIND_MPI,
                .group = "mpi",
                .text = function->text,
                .meaning = function->meaning,
                .collective = function->is_persistent ? LUGE_COLLECTIVE_CREATE_HANDLE : function->operation});
    }
    return name;
}

__attribute__((noinline)) static luge_any_result_t wrap(function_t* function, uint64_t* words) {
    if (!__atomic_load_n(&function->is_described, __ATOMIC_ACQUIRE)) describe(function);
    mpi_call_t call;
    call.function = function;
    call.words = words;
    luge_call_open_named(&call.call, luge_is_recording(LUGE_KIND_MPI) ? name_of(function) : 0);
    const bool is_poll = function->meaning == LUGE_MEANING_JOB_POLL && call.call.name != 0;
    if (is_poll) start_poll(&call.call);
    if (function->action != NULL && (mpi.is_running || function->meaning == LUGE_MEANING_JOB_START)) {
        lock_state();
        function->action(&call);
        tell_latest_communicator(&call.call);
        unlock_state();
    } else {
        luge_call_start(&call.call);
        call.result = luge_call_with(&call.call, words);
    }
    luge_call_stop(&call.call);
    if (function->action != NULL && (int)call.result.integer != MPI_SUCCESS)
        luge_note_int(&call.call.events, "error", (int)call.result.integer);
    luge_call_end(&call.call);
    if (is_poll) stop_poll();
    return call.result;
}

/* Open MPI and MPICH have MPI_Send and PMPI_Send at one address, and their Fortran bindings call one of the
 * two. */
#define FUNCTION(name)                                                  \
    LUGE_API luge_any_result_t luge_wrap_P##name(LUGE_ANY_PARAMETERS) { \
        static function_t function = {#name};                           \
        uint64_t words[] = {LUGE_ANY_ARGUMENTS};                        \
        return wrap(&function, words);                                  \
    }
#include "mpi_functions.h"
