/* Commands from their launch until their times are reported.
 *
 * The adapter holds each one's event, and a callback reports it as soon as it is over. A driver may call back
 * late, out of order, or for a failed command never. So each queue is reported from its oldest command on,
 * and also wherever the program learns that one is over; by then, the event has been let go as well. */
#ifndef LUGE_ADAPTERS_OPENCL_PENDING_H
#define LUGE_ADAPTERS_OPENCL_PENDING_H

#include "adapters/opencl/call.h"

action_t enqueue, await_commands, await_events, get_event_info, set_event_callback;

#endif
