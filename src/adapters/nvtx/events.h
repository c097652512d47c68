// NVTX's events in their most general form: with a domain, and with attributes. Either may be null.
#pragma once

#include "abi.h"
#include "domain.h"

void domain_mark(struct Domain* handle, const struct Attributes* event);
int domain_push(struct Domain* handle, const struct Attributes* event);
int domain_pop(struct Domain* handle);
uint64_t domain_start(struct Domain* handle, const struct Attributes* event);
void domain_end(struct Domain* handle, uint64_t range);

void name_thread(uint32_t tid, const char* name);
