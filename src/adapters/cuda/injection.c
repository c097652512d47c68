/* The entry point that CUDA's driver calls as it starts, and the two ways in which recording ends.
 *
 * CUPTI serves one client at a time. Wrappers at the functions that a client begins with make the adapter
 * step aside, before or after it has started. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "adapters/cuda/calls.h"
#include "adapters/cuda/delivery.h"
#include "adapters/inner_calls.h"
#include "adapters/wrapper.h"

/* The headers of CUDA 12.0 lack this domain and its callback id. */
#define STATE_DOMAIN ((CUpti_CallbackDomain)6)
#define FATAL_ERROR 1

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static CUpti_SubscriberHandle subscriber;
static _Atomic pid_t subscribed_process; /* or 0. The child of a fork cannot use CUDA. */
static atomic_bool is_programs;

static void CUPTIAPI on_callback(void* unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void* data) {
    (void)unused;
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        const CUpti_CallbackData* call = data;
        if (call->callbackSite == CUPTI_API_ENTER && ends_context(domain, id, call)) deliver_finished();
        on_call(domain, id, call);
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED) {
        on_graph_node();
    } else if (domain == STATE_DOMAIN && id == FATAL_ERROR) {
        subscribed_process = 0;
        abandon_delivery();
        luge_adapter_gap("CUDA's calls, kernels and copies are missing from here on, since CUPTI has failed",
                         0);
    }
}

static void finish(bool steps_aside) {
    inner_calls_t kept;
    begin_inner_calls(&kept);
    pthread_mutex_lock(&mutex);
    if (subscribed_process == getpid()) {
        finish_delivery();
        if (steps_aside) {
            disable_records();
            cupti.Unsubscribe(subscriber);
            subscribed_process = 0;
            luge_adapter_gap(
                "CUDA's calls, kernels and copies are missing from here on, since the program uses CUPTI "
                "itself",
                0);
        }
    }
    pthread_mutex_unlock(&mutex);
    end_inner_calls(&kept);
}

static void finish_at_exit(void) {
    if (subscribed_process == getpid()) finish(false);
}

static void start(void) {
    if (is_programs) {
        luge_adapter_gap("CUDA's calls, kernels and copies are missing, since the program uses CUPTI itself",
                         0);
        return;
    }
    if (!subscribe(&subscriber, on_callback)) return;
    subscribed_process = getpid();
    CUptiResult result = cupti.EnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
    if (result == CUPTI_SUCCESS) result = cupti.EnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    if (result != CUPTI_SUCCESS) report_failure("CUDA's calls", result);
    cupti.EnableDomain(1, subscriber, STATE_DOMAIN);
    cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
    start_delivery();
    atexit(finish_at_exit);
}

/* Always returns 1, for success, since a failure is not the program's. */
LUGE_API int InitializeInjection(void) {
    static atomic_bool was_called;
    if (atomic_exchange(&was_called, true)) return 1;
    inner_calls_t kept;
    begin_inner_calls(&kept);
    pthread_mutex_lock(&mutex);
    start();
    dlerror(); /* what the search and CUPTI have left is not for the program */
    pthread_mutex_unlock(&mutex);
    end_inner_calls(&kept);
    return 1;
}

static void step_aside(void* caller) {
    if (subscribed_process != 0 && lies_in_cupti(caller)) return;
    is_programs = true;
    finish(true);
}

#define STEPS_ASIDE(name)                                                                 \
    LUGE_API luge_any_result_t luge_wrap_cupti##name(LUGE_ANY_PARAMETERS) {               \
        void (*original)(void) = luge_adapter_wrapped.original;                           \
        step_aside(__builtin_return_address(0));                                          \
        return ((luge_any_result_t(*)(LUGE_ANY_PARAMETERS))original)(LUGE_ANY_ARGUMENTS); \
    }

/* clang-format off */
STEPS_ASIDE(Subscribe) STEPS_ASIDE(Subscribe_v2) STEPS_ASIDE(Finalize) STEPS_ASIDE(ProfilerInitialize)
STEPS_ASIDE(ActivityRegisterCallbacks) STEPS_ASIDE(ActivityRegisterTimestampCallback)
STEPS_ASIDE(ActivityEnable) STEPS_ASIDE(ActivityEnableContext) STEPS_ASIDE(ActivityEnableAndDump)
STEPS_ASIDE(ActivityDisable) STEPS_ASIDE(ActivitySetAttribute)
    /* clang-format on */
