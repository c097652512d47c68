#include "adapters/cuda/delivery.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "adapters/cuda/records.h"
#include "adapters/device.h"
#include "adapters/inner_calls.h"

enum { BUFFER_BYTES = 64 << 10, INTERVAL_NS = 50000000, SECOND_NS = 1000000000 };

/* CUPTI_ACTIVITY_KIND_KERNEL would run them one at a time. */
static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                           CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

/* The headers of CUDA 12.0 lack this attribute. */
#define BUFFER_FOR_EACH_THREAD ((CUpti_ActivityAttribute)9)

static uint8_t had_buffer_for_each_thread;
static atomic_bool is_on;
static atomic_bool has_unread_records;

static pthread_t asker;
static bool has_asker;
static sem_t stop_asking;

/* malloc aligns the buffer as records need. */
static void CUPTIAPI lend_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
    *buffer = is_on ? malloc(BUFFER_BYTES) : NULL;
    *size = *buffer != NULL ? BUFFER_BYTES : 0;
    *most_records = 0;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t room,
                                 size_t size) {
    (void)context, (void)stream, (void)room;
    if (buffer == NULL) return;
    inner_calls_t kept;
    begin_inner_calls(&kept);
    if (is_on && !report_records(buffer, size)) has_unread_records = true;
    free(buffer);
    end_inner_calls(&kept);
}

void deliver_finished(void) {
    if (!is_on) return;
    inner_calls_t kept;
    begin_inner_calls(&kept);
    cupti.ActivityFlushAll(0);
    end_inner_calls(&kept);
}

static void* keep_asking(void* unused) {
    pthread_setname_np(pthread_self(), "luge-cuda");
    for (;; deliver_finished()) {
        const uint64_t next = luge_device_clock() + INTERVAL_NS;
        const struct timespec limit = {next / SECOND_NS, next % SECOND_NS};
        if (sem_clockwait(&stop_asking, CLOCK_MONOTONIC, &limit) == 0) return unused;
    }
}

/* The program's signals are not for this thread. */
static bool start_asker(void) {
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    if (sem_init(&stop_asking, 0, 0) != 0 || pthread_attr_init(&attributes) != 0) return false;
    const bool has_started = pthread_attr_setsigmask_np(&attributes, &all) == 0 &&
                             pthread_create(&asker, &attributes, keep_asking, NULL) == 0;
    pthread_attr_destroy(&attributes);
    return has_started;
}

static void choose_buffers(uint8_t for_each_thread) {
    cupti.ActivitySetAttribute(BUFFER_FOR_EACH_THREAD, &(size_t){sizeof for_each_thread}, &for_each_thread);
}

void start_delivery(void) {
    /* With a buffer for each thread, as CUDA 13 has by default, the operations of a stream that several
     * threads use come in no order. */
    cupti.ActivityGetAttribute(BUFFER_FOR_EACH_THREAD, &(size_t){sizeof had_buffer_for_each_thread},
                               &had_buffer_for_each_thread);
    if (had_buffer_for_each_thread) choose_buffers(0);
    CUptiResult result = cupti.ActivityRegisterCallbacks(lend_buffer, take_buffer);
    is_on = result == CUPTI_SUCCESS;
    for (size_t kind = 0; is_on && kind < sizeof kinds / sizeof *kinds; kind++) {
        const CUptiResult enabled = cupti.ActivityEnable(kinds[kind]);
        if (enabled != CUPTI_SUCCESS) result = enabled;
    }
    if (result != CUPTI_SUCCESS) report_failure("some or all of CUDA's kernels and copies", result);
    has_asker = is_on && start_asker();
}

void finish_delivery(void) {
    if (has_asker) {
        sem_post(&stop_asking);
        pthread_join(asker, NULL);
        has_asker = false;
    }
    /* Some launches make no record, such as a copy of nothing. */
    if (is_on && cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) == CUPTI_SUCCESS &&
        !has_unread_records)
        luge_device_settle();
}

void disable_records(void) {
    if (!is_on) return;
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) cupti.ActivityDisable(kinds[kind]);
    /* A buffer that was lent in the meantime must not go to the program's callback. */
    cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    is_on = false;
    if (had_buffer_for_each_thread) choose_buffers(1);
}

void abandon_delivery(void) { is_on = false; }
