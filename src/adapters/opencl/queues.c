#include "adapters/opencl/queues.h"

#include <stdlib.h>

#include "adapters/table.h"

static const cl_command_queue_properties profiling = CL_QUEUE_PROFILING_ENABLE;

static table_t devices;
static table_t queues;
static unsigned queue_count;

static queue_t* known_queue(cl_command_queue handle) {
    lock_state();
    queue_t* queue = (queue_t*)table_get(&queues, (uintptr_t)handle);
    unlock_state();
    return queue;
}

/* A new entry is zeroed. Null without memory. */
static void* entry_of(table_t* table, const void* handle, size_t size) {
    void* entry = (void*)table_get(table, (uintptr_t)handle);
    if (entry != NULL) return entry;
    entry = calloc(1, size);
    if (table_set(table, (uintptr_t)handle, (uintptr_t)entry)) return entry;
    free(entry);
    return NULL;
}

static queue_t* add_queue(cl_command_queue handle) {
    cl_device_id id = NULL;
    cl_command_queue_properties properties = 0;
    char name[1024] = "";
    cl.GetCommandQueueInfo(handle, CL_QUEUE_DEVICE, sizeof(cl_device_id), &id, NULL);
    cl.GetCommandQueueInfo(handle, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL);
    cl.GetDeviceInfo(id, CL_DEVICE_NAME, sizeof name - 1, name, NULL);

    lock_state();
    const size_t devices_before = devices.count;
    device_t* device = entry_of(&devices, id, sizeof *device);
    if (devices.count != devices_before) {
        device->number = devices_before;
        memcpy(device->name, name, sizeof device->name - 1);
    }
    queue_t* queue = device != NULL ? entry_of(&queues, handle, sizeof *queue) : NULL;
    if (queue != NULL) {
        if (queue->number == 0) TAILQ_INIT(&queue->pending);
        queue->number = ++queue_count;
        queue->device = device;
        queue->is_in_order = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
        queue->hides_profiling = queue->hides_list = false;
    }
    unlock_state();
    return queue;
}

queue_t* queue_of(cl_command_queue handle) {
    queue_t* queue = known_queue(handle);
    return queue != NULL ? queue : add_queue(handle);
}

/* Makes the queue with these properties, or else with the program's. Returns it in the first case. */
static queue_t* create_with(call_t* call, uint64_t properties) {
    uint64_t* argument = find_word(call, 'p');
    const uint64_t given = *argument;
    *argument = properties;
    pass_on(call);
    if (call->result == 0 && *argument != given) {
        *argument = given;
        pass_on(call);
    }
    queue_t* queue = call->result != 0 ? add_queue((cl_command_queue)call->result) : NULL;
    if (queue == NULL) return NULL;
    luge_note_uint(&call->traced.events, "queue", queue->number);
    queue->hides_profiling = *argument != given;
    return queue->hides_profiling ? queue : NULL;
}

void create_queue(call_t* call) { create_with(call, word_of(call, 'p') | profiling); }

void create_queue_from_list(call_t* call) {
    const cl_queue_properties* given = (const cl_queue_properties*)word_of(call, 'p');
    cl_queue_properties list[MOST_PROPERTIES + 2] = {0};
    cl_queue_properties* bits = NULL;
    size_t size = 0;
    for (; given != NULL && size < MOST_PROPERTIES && given[size] != 0; size += 2) {
        memcpy(&list[size], &given[size], 2 * sizeof *list);
        if (list[size] == CL_QUEUE_PROPERTIES) bits = &list[size + 1];
    }
    if (bits == NULL) {
        list[size] = CL_QUEUE_PROPERTIES;
        bits = &list[size + 1];
    }
    /* The host puts nothing on a queue that lies on the device. */
    const bool stays = size == MOST_PROPERTIES || (*bits & (profiling | CL_QUEUE_ON_DEVICE)) != 0;
    *bits |= profiling;
    queue_t* queue = create_with(call, (uintptr_t)(stays ? given : list));
    if (queue == NULL) return;
    queue->hides_list = true;
    queue->list_bytes = given != NULL ? (size + 1) * sizeof *given : 0;
    if (given != NULL) memcpy(queue->list, given, queue->list_bytes);
}

void set_queue_property(call_t* call) {
    queue_t* queue = known_queue((cl_command_queue)word_of(call, 'q'));
    uint64_t* changed = find_word(call, 'p');
    const bool is_about_profiling = (*changed & profiling) != 0;
    const bool enables = (cl_bool)word_of(call, 'b') != CL_FALSE;
    if (queue != NULL && !enables) *changed &= ~profiling;
    pass_on(call);
    if (queue == NULL || call->error != CL_SUCCESS) return;
    cl_command_queue_properties* before = (cl_command_queue_properties*)word_of(call, 'v');
    if (before != NULL && queue->hides_profiling) *before &= ~profiling;
    if (is_about_profiling) queue->hides_profiling = !enables;
    if ((*changed & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) queue->is_in_order = !enables;
}

static void answer_with_list(call_t* call, const queue_t* queue) {
    void* value = (void*)word_of(call, 'v');
    size_t* size = (size_t*)word_of(call, 's');
    if (value != NULL && word_of(call, 'z') < queue->list_bytes) {
        pass_on(call); /* the driver's list is no shorter, so it fails in its own way */
        return;
    }
    if (value != NULL) memcpy(value, queue->list, queue->list_bytes);
    if (size != NULL) *size = queue->list_bytes;
    answer(call, CL_SUCCESS);
}

void get_queue_info(call_t* call) {
    cl_command_queue handle = (cl_command_queue)word_of(call, 'q');
    const cl_command_queue_info asked = word_of(call, 'a');
    const queue_t* queue = known_queue(handle);
    size_t size = 0;
    if (queue != NULL && queue->hides_list && asked == CL_QUEUE_PROPERTIES_ARRAY &&
        cl.GetCommandQueueInfo(handle, asked, 0, NULL, &size) == CL_SUCCESS && size > 0) {
        answer_with_list(call, queue);
        return;
    }
    pass_on(call);
    cl_command_queue_properties* bits = (cl_command_queue_properties*)word_of(call, 'v');
    if (queue != NULL && queue->hides_profiling && asked == CL_QUEUE_PROPERTIES && bits != NULL &&
        call->error == CL_SUCCESS)
        *bits &= ~profiling;
}

void get_profiling_info(call_t* call) {
    cl_event event = (cl_event)word_of(call, 'h');
    cl_command_queue handle = NULL;
    if (event != NULL)
        cl.GetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &handle, NULL);
    const queue_t* queue = known_queue(handle);
    if (queue != NULL && queue->hides_profiling)
        answer(call, CL_PROFILING_INFO_NOT_AVAILABLE);
    else
        pass_on(call);
}
