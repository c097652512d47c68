#include "adapters/opencl/commands.h"

#include <stdlib.h>

static const char group[] = "opencl";

static void name_kernel(call_t* call, command_t* command) {
    cl_kernel kernel = (cl_kernel)word_of(call, 'k');
    size_t size = 0;
    cl.GetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);
    char* text = calloc(size + 1, 1);
    if (text != NULL && cl.GetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, size, text, NULL) == CL_SUCCESS) {
        command->kernel =
            luge_adapter_name(&(luge_name_spec_t){.kind = LUGE_KIND_GPU, .group = group, .text = text});
        luge_note_text(&call->traced.events, "kernel", text);
    }
    free(text);
}

/* A function without that parameter runs one work-item. */
static void read_shape(call_t* call, char letter, size_t* shape) {
    const size_t* given = (const size_t*)word_of(call, letter);
    if (given == NULL && find_word(call, letter) != NULL) return;
    const cl_uint dimensions = given != NULL ? word_of(call, 'd') : 0;
    for (cl_uint dimension = 0; dimension < 3; dimension++)
        shape[dimension] = dimension < dimensions ? given[dimension] : 1;
}

static uint64_t bytes_of_region(call_t* call) {
    const size_t* region = (const size_t*)word_of(call, 'r');
    cl_mem image = (cl_mem)word_of(call, 'i');
    size_t element = 1;
    if (region == NULL || (image != NULL && cl.GetImageInfo(image, CL_IMAGE_ELEMENT_SIZE, sizeof element,
                                                            &element, NULL) != CL_SUCCESS))
        return 0;
    return element * region[0] * region[1] * region[2];
}

static void note_shapes(luge_events_t* events, const command_t* command) {
    const size_t* global = command->global;
    const size_t* local = command->local;
    if (strcmp(command->function->operation, "kernel") != 0) return;
    luge_note_shape(events, "global", global[0], global[1], global[2]);
    if (local[0] != 0) luge_note_shape(events, "local", local[0], local[1], local[2]);
}

void describe_command(call_t* call, command_t* command) {
    luge_events_t* events = &call->traced.events;
    luge_note_uint(events, "queue", command->queue);
    if (find_word(call, 'k') != NULL) name_kernel(call, command);
    read_shape(call, 'g', command->global);
    read_shape(call, 'l', command->local);
    note_shapes(events, command);
    command->bytes = bytes_of_region(call);
    if (command->bytes != 0)
        luge_note_uint(events, "bytes", command->bytes);
    else
        command->bytes = word_of(call, 'n');
}

void report_command(const command_t* command, uint64_t start, uint64_t end) {
    char queue[LUGE_QUEUE_NAME_BYTES];
    snprintf(queue, sizeof queue, "OpenCL queue %u on %s", command->queue, command->device->name);
    luge_operation_t operation;
    operation.queue = queue;
    operation.correlation = command->correlation;
    operation.start = start;
    operation.end = end;
    if (command->kernel != 0)
        luge_operation_open_named(&operation, command->kernel);
    else if (strcmp(command->function->operation, "copy") == 0)
        luge_operation_open_copy(&operation, group, command->function->direction);
    else
        luge_operation_open(&operation, group, command->function->operation);
    note_shapes(&operation.values, command);
    if (command->bytes != 0) luge_note_uint(&operation.values, "bytes", command->bytes);
    luge_note_uint(&operation.values, "device", command->device->number);
    luge_device_report(&operation);
}
