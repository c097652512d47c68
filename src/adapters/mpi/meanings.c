#include "adapters/mpi/meanings.h"

#include <string.h>

/* A row also holds for the function's form with large counts, whose name ends in "_c". */
static const struct {
    const char* function;
    luge_meaning_t meaning;
    luge_collective_t collective;
} meanings[] = {
    {"MPI_Init", LUGE_MEANING_JOB_START, LUGE_COLLECTIVE_NONE},
    {"MPI_Init_thread", LUGE_MEANING_JOB_START, LUGE_COLLECTIVE_NONE},
    {"MPI_Finalize", LUGE_MEANING_JOB_END, LUGE_COLLECTIVE_NONE},
    {"MPI_Abort", LUGE_MEANING_JOB_ABORT, LUGE_COLLECTIVE_NONE},
    {"MPI_Barrier", LUGE_MEANING_JOB_BARRIER, LUGE_COLLECTIVE_BARRIER},
    {"MPI_Bcast", LUGE_MEANING_NONE, LUGE_COLLECTIVE_BROADCAST},
    {"MPI_Gather", LUGE_MEANING_NONE, LUGE_COLLECTIVE_GATHER},
    {"MPI_Gatherv", LUGE_MEANING_NONE, LUGE_COLLECTIVE_GATHER_V},
    {"MPI_Scatter", LUGE_MEANING_NONE, LUGE_COLLECTIVE_SCATTER},
    {"MPI_Scatterv", LUGE_MEANING_NONE, LUGE_COLLECTIVE_SCATTER_V},
    {"MPI_Allgather", LUGE_MEANING_JOB_EXCHANGE, LUGE_COLLECTIVE_ALL_GATHER},
    {"MPI_Allgatherv", LUGE_MEANING_NONE, LUGE_COLLECTIVE_ALL_GATHER_V},
    {"MPI_Alltoall", LUGE_MEANING_JOB_EXCHANGE, LUGE_COLLECTIVE_ALL_TO_ALL},
    {"MPI_Alltoallv", LUGE_MEANING_NONE, LUGE_COLLECTIVE_ALL_TO_ALL_V},
    {"MPI_Alltoallw", LUGE_MEANING_NONE, LUGE_COLLECTIVE_ALL_TO_ALL_W},
    {"MPI_Allreduce", LUGE_MEANING_JOB_EXCHANGE, LUGE_COLLECTIVE_ALL_REDUCE},
    {"MPI_Reduce", LUGE_MEANING_NONE, LUGE_COLLECTIVE_REDUCE},
    {"MPI_Reduce_scatter", LUGE_MEANING_NONE, LUGE_COLLECTIVE_REDUCE_SCATTER},
    {"MPI_Reduce_scatter_block", LUGE_MEANING_NONE, LUGE_COLLECTIVE_REDUCE_SCATTER_BLOCK},
    {"MPI_Scan", LUGE_MEANING_NONE, LUGE_COLLECTIVE_SCAN},
    {"MPI_Exscan", LUGE_MEANING_NONE, LUGE_COLLECTIVE_EXCLUSIVE_SCAN},
};

luge_name_t define_function(const char* text) {
    luge_name_spec_t spec = {.kind = LUGE_KIND_MPI, .group = "mpi", .text = text};
    for (size_t index = 0; index < sizeof meanings / sizeof meanings[0]; index++) {
        const size_t size = strlen(meanings[index].function);
        if (strncmp(text, meanings[index].function, size) != 0) continue;
        if (text[size] != 0 && strcmp(text + size, "_c") != 0) continue;
        spec.meaning = meanings[index].meaning;
        spec.collective = meanings[index].collective;
    }
    return luge_adapter_name(&spec);
}
