/* The calls of CUDA's runtime and driver, as CUPTI tells of them on the calling thread. */
#ifndef LUGE_ADAPTERS_CUDA_CALLS_H
#define LUGE_ADAPTERS_CUDA_CALLS_H

#include "adapters/cuda/library.h"

#define CUDA_GROUP "cuda"

static inline uint64_t correlation_of(uint32_t cuptis) { return 2 * (uint64_t)cuptis; }

void on_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData* call);

/* A launch that makes a node of a graph has been captured, and does not run. Capture belongs to a stream,
 * which any thread may use and other streams may join, so only the driver knows which launches those are. */
void on_graph_node(void);

/* Whether the call takes a context away, with the records that are still in it. */
bool ends_context(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData* call);

/* CUPTI also delivers the operations that were launched while the recording was paused. */
bool was_launched_unrecorded(uint32_t cuptis);

#endif
