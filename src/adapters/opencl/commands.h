/* The kernels, copies and other commands that a call puts on a queue. */
#ifndef LUGE_ADAPTERS_OPENCL_COMMANDS_H
#define LUGE_ADAPTERS_OPENCL_COMMANDS_H

#include "adapters/opencl/queues.h"

typedef struct command {
    const function_t* function;
    luge_name_t kernel; /* or 0 */
    uint64_t correlation;
    uint64_t bytes;   /* or 0 */
    size_t global[3]; /* the sizes are 0 where they are not given */
    size_t local[3];
    device_t* device;
    unsigned queue;
    uint64_t called; /* by the host's clock */
    uint64_t returned;
} command_t;

/* The call must have succeeded, so that its pointers are sound. Also notes the values with its result. */
void describe_command(call_t* call, command_t* command);
/* The times are the host's. */
void report_command(const command_t* command, uint64_t start, uint64_t end);

#endif
