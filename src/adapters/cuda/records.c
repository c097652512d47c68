#include "adapters/cuda/records.h"

#include <pthread.h>
#include <stdlib.h>

#include "adapters/cuda/calls.h"
#include "adapters/device.h"

/* The forms of CUDA 12.0. Later ones add fields at the end, and CUPTI itself steps from record to record. */
typedef CUpti_ActivityKernel9 kernel_t;
typedef CUpti_ActivityMemcpy5 copy_t;
typedef CUpti_ActivityMemcpyPtoP4 peer_copy_t;
typedef CUpti_ActivityMemset4 fill_t;

enum { MOST_SORTED = 1024 }; /* more than a buffer holds */

typedef struct placing {
    uint64_t start, end;
    uint32_t device, stream, correlation;
} placing_t;

#define PLACING(record)                                                                  \
    ((placing_t){(record)->start, (record)->end, (record)->deviceId, (record)->streamId, \
                 (record)->correlationId})

/* CUPTI would take another clock, but could not give it back to a program that uses CUPTI later. */
static int64_t clock_offset(void) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static luge_clock_offset_t offset;
    int64_t ns = 0;
    for (int reading = 0; reading < 3; reading++) { /* any one may be slow */
        uint64_t now = 0;
        const uint64_t before = luge_device_clock();
        const bool has_read = cupti.GetTimestamp(&now) == CUPTI_SUCCESS;
        const uint64_t after = luge_device_clock();
        pthread_mutex_lock(&mutex);
        if (has_read) luge_bound_offset(&offset, before - now, after - now);
        ns = offset.ns;
        pthread_mutex_unlock(&mutex);
    }
    return ns;
}

static placing_t open_kernel(luge_operation_t* operation, const kernel_t* kernel) {
    luge_operation_open(operation, CUDA_GROUP, kernel->name != NULL ? kernel->name : "kernel");
    luge_events_t* values = &operation->values;
    luge_note_shape(values, "grid", kernel->gridX, kernel->gridY, kernel->gridZ);
    luge_note_shape(values, "block", kernel->blockX, kernel->blockY, kernel->blockZ);
    luge_note_uint(values, "shared_bytes",
                   (uint64_t)kernel->staticSharedMemory + kernel->dynamicSharedMemory);
    luge_note_uint(values, "private_bytes", kernel->localMemoryPerThread);
    luge_note_uint(values, "registers", kernel->registersPerThread);
    return PLACING(kernel);
}

/* An array lies on the device. */
static const char* direction_of(uint8_t kind) {
    switch (kind) {
        case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
        case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
            return "host to device";
        case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
        case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
            return "device to host";
        case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
        case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
        case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
        case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
        case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
            return "device to device";
        case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
            return "host to host";
        default:
            return NULL;
    }
}

static placing_t open_copy(luge_operation_t* operation, const copy_t* copy) {
    luge_operation_open_copy(operation, CUDA_GROUP, direction_of(copy->copyKind));
    luge_note_uint(&operation->values, "bytes", copy->bytes);
    placing_t placing = PLACING(copy);
    if (copy->runtimeCorrelationId != 0) placing.correlation = copy->runtimeCorrelationId;
    return placing;
}

static placing_t open_peer_copy(luge_operation_t* operation, const peer_copy_t* copy) {
    luge_operation_open_copy(operation, CUDA_GROUP, direction_of(copy->copyKind));
    luge_note_uint(&operation->values, "bytes", copy->bytes);
    luge_note_uint(&operation->values, "from_device", copy->srcDeviceId);
    luge_note_uint(&operation->values, "to_device", copy->dstDeviceId);
    return PLACING(copy);
}

static placing_t open_fill(luge_operation_t* operation, const fill_t* fill) {
    luge_operation_open(operation, CUDA_GROUP, "fill");
    luge_note_uint(&operation->values, "bytes", fill->bytes);
    return PLACING(fill);
}

/* Returns false if the operation has no times: it had not run yet, or the device had no memory left for them.
 */
static bool report_record(const CUpti_Activity* record, int64_t offset) {
    luge_operation_t operation;
    placing_t placing;
    switch (record->kind) {
        case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
            placing = open_kernel(&operation, (const kernel_t*)record);
            break;
        case CUPTI_ACTIVITY_KIND_MEMCPY:
            placing = open_copy(&operation, (const copy_t*)record);
            break;
        case CUPTI_ACTIVITY_KIND_MEMCPY2:
            placing = open_peer_copy(&operation, (const peer_copy_t*)record);
            break;
        case CUPTI_ACTIVITY_KIND_MEMSET:
            placing = open_fill(&operation, (const fill_t*)record);
            break;
        default:
            return true;
    }
    if (was_launched_unrecorded(placing.correlation)) return true;
    operation.correlation = correlation_of(placing.correlation);
    if (placing.start == CUPTI_TIMESTAMP_UNKNOWN || placing.end < placing.start) {
        luge_device_cancel(
            operation.correlation); /* it is counted here, since a graph has many to a launch */
        return false;
    }
    char queue[LUGE_QUEUE_NAME_BYTES];
    snprintf(queue, sizeof queue, "CUDA stream %u on device %u", placing.stream, placing.device);
    operation.queue = queue;
    operation.start = placing.start + offset;
    operation.end = placing.end + offset;
    luge_note_uint(&operation.values, "device", placing.device);
    luge_device_report(&operation);
    return true;
}

static uint64_t start_of(const CUpti_Activity* record) {
    switch (record->kind) {
        case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
            return ((const kernel_t*)record)->start;
        case CUPTI_ACTIVITY_KIND_MEMCPY:
            return ((const copy_t*)record)->start;
        case CUPTI_ACTIVITY_KIND_MEMCPY2:
            return ((const peer_copy_t*)record)->start;
        case CUPTI_ACTIVITY_KIND_MEMSET:
            return ((const fill_t*)record)->start;
        default:
            return 0;
    }
}

static int compare_starts(const void* one, const void* other) {
    const uint64_t first = start_of(*(CUpti_Activity* const*)one);
    const uint64_t second = start_of(*(CUpti_Activity* const*)other);
    return (first > second) - (first < second);
}

/* CUPTI promises no order within a buffer. Returns how many operations have no times. */
static uint64_t report_in_order(CUpti_Activity** records, size_t count, int64_t offset) {
    uint64_t untimed = 0;
    qsort((void*)records, count, sizeof *records, compare_starts);
    for (size_t index = 0; index < count; index++) untimed += !report_record(records[index], offset);
    return untimed;
}

bool report_records(uint8_t* buffer, size_t size) {
    CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
    uint64_t untimed = 0;
    if (size > 0) {
        const int64_t offset = clock_offset();
        CUpti_Activity* record = NULL;
        CUpti_Activity* records[MOST_SORTED];
        size_t count = 0;
        while ((result = cupti.ActivityGetNextRecord(buffer, size, &record)) == CUPTI_SUCCESS) {
            records[count++] = record;
            if (count < MOST_SORTED) continue;
            untimed += report_in_order(records, count, offset);
            count = 0;
        }
        untimed += report_in_order(records, count, offset);
    }
    if (untimed > 0) luge_adapter_gap("CUPTI gave no times for some kernels or copies", untimed);
    size_t dropped = 0;
    if (cupti.ActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS && dropped > 0)
        luge_adapter_gap("CUPTI had no room for some kernels or copies", dropped);
    return result == CUPTI_ERROR_MAX_LIMIT_REACHED;
}
