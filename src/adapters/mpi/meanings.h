/* Defines the names of MPI's functions, with what their calls mean to an analysis. */
#ifndef LUGE_ADAPTERS_MPI_MEANINGS_H
#define LUGE_ADAPTERS_MPI_MEANINGS_H

#include "adapters/adapter.h"

/* Takes the function's full name, such as "MPI_Barrier". Keep the result, since this searches a table. */
luge_name_t define_function(const char* text);

#endif
