/* The requests of the operations that a later call completes. Hold the lock for all of this. */
#ifndef LUGE_ADAPTERS_MPI_REQUESTS_H
#define LUGE_ADAPTERS_MPI_REQUESTS_H

#include "adapters/mpi/functions.h"
#include "adapters/mpi/messages.h"

/* A number for one run of a request, which is unique in this process. */
uint64_t next_request(void);
/* Keeps the request that the call has made. A receive or a collective operation that is not persistent is
 * posted here. */
void add_request(mpi_call_t* call, request_t request);

/* Where the call will leave its status: at `spare`, if the program does not want it. */
MPI_Status* ask_for_status(mpi_call_t* call, MPI_Status* spare);

/* In collectives.c. Adds what the request says of its collective operation to the latest event. */
void note_operation(luge_call_t* call, const request_t* request);
/* Records the ranks that the operation needs, unless those are all. */
void record_partners(luge_call_t* call, const request_t* request);

/* In one_sided.c. Adds the target, the size and the lock to the latest event. */
void note_access(luge_call_t* call, const envelope_t* access);

#endif
