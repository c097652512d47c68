/* Lends CUPTI its buffers, and gets them back soon.
 *
 * CUPTI returns a buffer only when all of its records are complete, and by itself only a full one. So they
 * are small, and a thread asks for them at short intervals. */
#ifndef LUGE_ADAPTERS_CUDA_DELIVERY_H
#define LUGE_ADAPTERS_CUDA_DELIVERY_H

#include "adapters/cuda/library.h"

/* A failure to start is reported in the trace. */
void start_delivery(void);
void deliver_finished(void);
/* Takes the records that are complete, without waiting for the device. */
void finish_delivery(void);
/* Follows finish_delivery(), for a program that wants CUPTI for itself. */
void disable_records(void);
/* CUPTI has shut itself down, and any further call would start it again. */
void abandon_delivery(void);

#endif
