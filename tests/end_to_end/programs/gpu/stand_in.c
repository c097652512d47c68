// Stands in for CUPTI where it needs a GPU. The real one, at REAL_CUPTI, still reads the buffers.
#include "stand_in.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(name)*)dlsym(dlopen(REAL_CUPTI, RTLD_LAZY), #name))

#if CUDA_VERSION >= 12030
#define PER_THREAD CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER
#else
#define PER_THREAD 9
#endif

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static CUpti_CallbackFunc subscribed;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static uint64_t domains, kinds;
static CUpti_CallbackId resource_callback;
static uint8_t has_buffer_for_each_thread = 1;
static uint8_t* buffer;
static size_t room, dropped;
static atomic_size_t used;
static atomic_bool is_held;

void start_driver(void) {
    const char* tool = getenv("CUDA_INJECTION64_PATH");
    if (tool != NULL) ((int (*)(void))dlsym(dlopen(tool, RTLD_NOW), "InitializeInjection"))();
}

void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
    const int is_enabled =
        (domains >> domain & 1) || (domain == CUPTI_CB_DOMAIN_RESOURCE && id == resource_callback);
    if (subscribed != NULL && is_enabled) subscribed(NULL, domain, id, data);
}

static void deliver(void) {
    if (buffer != NULL) complete(NULL, 0, buffer, room, used);
    buffer = NULL;
    used = 0;
}

int add_record(const void* record, size_t size) {
    if (!(kinds >> ((const CUpti_Activity*)record)->kind & 1)) return 0;
    pthread_mutex_lock(&mutex);
    if (used + size > room) deliver();
    if (buffer == NULL) request(&buffer, &room, &(size_t){0});
    memcpy(buffer + used, record, size);
    used += size;
    pthread_mutex_unlock(&mutex);
    return 1;
}

void hold_buffer(void) { is_held = 1; }
void drop_records(size_t count) { dropped = count; }

void await_delivery(void) {
    while (used > 0) usleep(1000);
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
    pthread_mutex_lock(&mutex);
    if (!is_held || flag == CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) deliver();
    pthread_mutex_unlock(&mutex);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data) {
    if (subscribed != NULL) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    subscribed = callback;
    *handle = (CUpti_SubscriberHandle)&subscribed;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    if (handle != (CUpti_SubscriberHandle)&subscribed) return CUPTI_ERROR_INVALID_PARAMETER;
    subscribed = NULL;
    domains = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain) {
    domains |= (uint64_t)enable << domain;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
    if (enable && domain == CUPTI_CB_DOMAIN_RESOURCE) resource_callback = id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetAttribute(CUpti_ActivityAttribute attribute, size_t* size, void* value) {
    if (attribute != PER_THREAD || *size != 1) return CUPTI_ERROR_INVALID_PARAMETER;
    *(uint8_t*)value = has_buffer_for_each_thread;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t* size, void* value) {
    if (attribute != PER_THREAD || *size != 1) return CUPTI_ERROR_INVALID_PARAMETER;
    if (kinds != 0) return CUPTI_ERROR_INVALID_OPERATION;
    has_buffer_for_each_thread = *(uint8_t*)value;
    return CUPTI_SUCCESS;
}

int has_buffers_by_thread(void) { return has_buffer_for_each_thread; }

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc new_request,
                                           CUpti_BuffersCallbackCompleteFunc new_complete) {
    request = new_request;
    complete = new_complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    kinds |= 1ULL << kind;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    kinds &= ~(1ULL << kind);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t* count) {
    *count = dropped;
    dropped = 0;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* time) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *time = now.tv_sec * 1000000000ULL + now.tv_nsec;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* records, size_t size, CUpti_Activity** record) {
    return REAL(cuptiActivityGetNextRecord)(records, size, record);
}

CUptiResult cuptiGetResultString(CUptiResult result, const char** text) {
    return REAL(cuptiGetResultString)(result, text);
}

CUptiResult cuptiGetVersion(uint32_t* version) { return REAL(cuptiGetVersion)(version); }
