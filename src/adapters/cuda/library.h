/* CUPTI, which is found at run time, since it has to suit the machine's driver. */
#ifndef LUGE_ADAPTERS_CUDA_LIBRARY_H
#define LUGE_ADAPTERS_CUDA_LIBRARY_H

#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <cupti_version.h>
#include <stdbool.h>

/* clang-format off */
#define CUPTI_FUNCTIONS(X) \
    X(ActivityDisable) X(ActivityEnable) X(ActivityFlushAll) X(ActivityGetAttribute) \
    X(ActivityGetNextRecord) X(ActivityGetNumDroppedRecords) X(ActivityRegisterCallbacks) \
    X(ActivitySetAttribute) X(EnableCallback) X(EnableDomain) X(GetResultString) \
    X(GetTimestamp) X(GetVersion) X(Subscribe) X(Unsubscribe)
/* clang-format on */

extern struct library {
#define X(name) __typeof__(cupti##name)*(name);
    CUPTI_FUNCTIONS(X)
#undef X
} cupti;

/* Loads CUPTI and subscribes. If that fails, it says why in the trace. */
bool subscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback);

bool lies_in_cupti(void* code);

/* Says in the trace that `what` is missing because of this result. */
void report_failure(const char* what, CUptiResult result);

#endif
