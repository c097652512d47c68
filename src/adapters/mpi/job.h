/* The job that this process is a rank of. It takes part from MPI_Init to MPI_Finalize, and in each session.
 */
#ifndef LUGE_ADAPTERS_MPI_JOB_H
#define LUGE_ADAPTERS_MPI_JOB_H

#include "adapters/mpi/library.h"

/* Returns the rank in the whole job of each member of the group, to be freed; or null. One of another job is
 * negative. Hold the lock. */
int* world_ranks_of(MPI_Group group, int* size);

#endif
