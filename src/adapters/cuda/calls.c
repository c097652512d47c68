#include "adapters/cuda/calls.h"

#include <stdatomic.h>

#include "adapters/device.h"
#include "adapters/wrapper.h"

typedef enum sort {
    SORT_UNKNOWN,
    SORT_PLAIN,
    SORT_WITHOUT_ERROR,
    SORT_LAUNCHES,
    SORT_LAUNCHES_GRAPH,
    SORT_ENDS_CONTEXT,
} sort_t;

/* By how the name goes on after `cuda` or `cu`, so that it holds for the variants of any version. The first
 * that fits counts. */
static const struct {
    const char* prefix;
    sort_t sort;
} rules[] = {
    {"LaunchHostFunc", SORT_PLAIN},
    {"Launch", SORT_LAUNCHES},
    {"GraphLaunch", SORT_LAUNCHES_GRAPH},
    {"Memcpy", SORT_LAUNCHES},
    {"Memset", SORT_LAUNCHES},
    {"DeviceReset", SORT_ENDS_CONTEXT},
    {"DevicePrimaryCtxReset", SORT_ENDS_CONTEXT},
    {"CtxDestroy", SORT_ENDS_CONTEXT},
    {"GetErrorName", SORT_WITHOUT_ERROR},
    {"GetErrorString", SORT_WITHOUT_ERROR},
    {"CreateChannelDesc", SORT_WITHOUT_ERROR},
};

enum { MOST_IDS = 2048, REMEMBERED_LAUNCHES = 1 << 16 };

typedef struct function {
    luge_name_t name;
    _Atomic sort_t sort;
} function_t;

static function_t functions[2][MOST_IDS];
static _Atomic uint32_t unrecorded[REMEMBERED_LAUNCHES];

/* A call of the runtime makes calls of the driver with its own correlation. Only the outermost counts as the
 * launch. */
static __thread const function_t* outer_call;
static __thread uint32_t outer_correlation;
static __thread bool is_captured;

static const char* after(const char* text, const char* prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

static sort_t sort_by_name(const char* name) {
    const char* rest = after(after(after(name, "__"), "cu"), "da");
    for (size_t index = 0; index < sizeof rules / sizeof *rules; index++)
        if (after(rest, rules[index].prefix) != rest) return rules[index].sort;
    return SORT_PLAIN;
}

static function_t* function_of(CUpti_CallbackDomain domain, CUpti_CallbackId id, const char* name) {
    if (id >= MOST_IDS || name == NULL) return NULL;
    function_t* function = &functions[domain == CUPTI_CB_DOMAIN_RUNTIME_API][id];
    if (function->sort == SORT_UNKNOWN) function->sort = sort_by_name(name);
    return function;
}

/* The call's symbolName is left alone, since some versions of CUPTI leave a stray pointer there. */
static void enter(function_t* function, const CUpti_CallbackData* call) {
    const sort_t sort = function->sort;
    const bool launches = sort == SORT_LAUNCHES || sort == SORT_LAUNCHES_GRAPH;
    if (launches && (outer_call == NULL || call->correlationId != outer_correlation)) {
        outer_call = function;
        outer_correlation = call->correlationId;
        is_captured = false;
    }
    const bool is_launch = outer_call == function;
    *call->correlationData = 0;
    if (!luge_is_recording(LUGE_KIND_GPU)) {
        if (is_launch) unrecorded[call->correlationId % REMEMBERED_LAUNCHES] = call->correlationId;
        return;
    }
    const luge_name_t name =
        luge_kept_name(&function->name, LUGE_KIND_GPU, LUGE_ROLE_CALL, CUDA_GROUP, call->functionName);
    *call->correlationData = name;
    luge_events_t events;
    luge_events_clear(&events, 0);
    luge_events_add(&events, name, LUGE_START);
    if (is_launch) luge_note_uint(&events, "correlation", correlation_of(call->correlationId));
    if (name != 0) luge_adapter_write(&events);
    if (is_launch) luge_device_launch(correlation_of(call->correlationId));
}

static void leave(const function_t* function, const CUpti_CallbackData* call) {
    const sort_t sort = function->sort;
    const int* result = sort != SORT_WITHOUT_ERROR ? call->functionReturnValue : NULL;
    if (outer_call == function) {
        outer_call = NULL;
        const bool has_failed = result != NULL && *result != 0;
        if (has_failed || is_captured) luge_device_cancel(correlation_of(call->correlationId));
    }
    /* The call that has loaded the adapter had no entry. */
    const luge_name_t name = __atomic_load_n(&function->name, __ATOMIC_ACQUIRE);
    if (name == 0 || *call->correlationData != name) return;
    luge_events_t events;
    luge_events_clear(&events, 0);
    luge_events_add(&events, name, LUGE_STOP);
    if (result != NULL) luge_note_int(&events, "result", *result);
    luge_adapter_write(&events);
}

void on_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData* call) {
    function_t* function = function_of(domain, id, call->functionName);
    if (function == NULL || call->correlationData == NULL) return;
    if (call->callbackSite == CUPTI_API_ENTER)
        enter(function, call);
    else
        leave(function, call);
}

void on_graph_node(void) {
    /* The launch of a graph may make nodes too, and runs them. */
    if (outer_call != NULL && outer_call->sort == SORT_LAUNCHES) is_captured = true;
}

bool ends_context(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData* call) {
    const function_t* function = function_of(domain, id, call->functionName);
    return function != NULL && function->sort == SORT_ENDS_CONTEXT;
}

bool was_launched_unrecorded(uint32_t cuptis) {
    return cuptis != 0 && unrecorded[cuptis % REMEMBERED_LAUNCHES] == cuptis;
}
