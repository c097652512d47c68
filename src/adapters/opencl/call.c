#include "adapters/opencl/call.h"

#include <errno.h>

static uint64_t launches;

void pass_on(call_t* call) {
    errno = call->error_number;
    call->result = luge_call_with(&call->traced, call->words).integer;
    call->error_number = errno;
    const cl_int* error = (const cl_int*)word_of(call, 'E');
    call->error = error != NULL ? *error : (cl_int)call->result;
}

static void note_result(luge_events_t* events, cl_int error) {
    const char* name = error_name(error);
    if (name != NULL)
        luge_note_text(events, "result", name);
    else
        luge_note_int(events, "result", error);
}

uint64_t trace_call(function_t* function, const uint64_t* words) {
    call_t call;
    luge_call_open(&call.traced, &function->name, LUGE_KIND_GPU, "opencl", function->text);
    call.function = function;
    call.error_number = errno;
    memcpy(call.words, words, sizeof call.words);
    cl_int own_error = CL_SUCCESS;
    uint64_t* error = find_word(&call, 'E');
    if (error != NULL && *error == 0) *error = (uintptr_t)&own_error;

    luge_events_t* events = &call.traced.events;
    call.correlation = 0;
    if (function->operation != NULL && call.traced.name != 0) {
        call.correlation = 2 * __atomic_fetch_add(&launches, 1, __ATOMIC_RELAXED) + 1;
        luge_note_uint(events, "correlation", call.correlation);
    }
    if (find_word(&call, 'n') != NULL) luge_note_uint(events, "bytes", word_of(&call, 'n'));
    luge_call_start(&call.traced);
    luge_call_stop(&call.traced); /* its time is taken at the end */
    function->action(&call);
    if (!function->has_no_error) note_result(events, call.error);
    luge_call_end(&call.traced);
    errno = call.error_number;
    return call.result;
}
