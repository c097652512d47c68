/* The program's queues and their devices. Every queue gets profiling, and where the program did not ask for
 * that, its questions are answered as if there were none. */
#ifndef LUGE_ADAPTERS_OPENCL_QUEUES_H
#define LUGE_ADAPTERS_OPENCL_QUEUES_H

#include <sys/queue.h>

#include "adapters/device.h"
#include "adapters/opencl/call.h"

#define MOST_PROPERTIES 32 /* words in a queue's list */

typedef struct device {
    unsigned number; /* from 0, in order of use */
    char name[96];
    luge_clock_offset_t offset;
} device_t;

/* An event may outlive its queue, so this stays until the driver gives the handle to another. */
typedef struct queue {
    unsigned number; /* from 1, in order of creation */
    device_t* device;
    bool is_in_order;
    bool hides_profiling;
    bool hides_list; /* then this is the one that the program gave */
    size_t list_bytes;
    cl_queue_properties list[MOST_PROPERTIES];

    /* The remaining fields belong to pending.c. */
    TAILQ_HEAD(, pending) pending;
    LIST_ENTRY(queue) among_busy;
    bool is_busy;
    uint64_t last_device_end;
    uint64_t last_host_end;
} queue_t;

/* Also finds a queue that an extension's function has made. The handle must be valid. Null without memory. */
queue_t* queue_of(cl_command_queue handle);

action_t create_queue, create_queue_from_list, set_queue_property, get_queue_info, get_profiling_info;

#endif
