/* Turns CUPTI's activity records into operations on the tracks of their streams. */
#ifndef LUGE_ADAPTERS_CUDA_RECORDS_H
#define LUGE_ADAPTERS_CUDA_RECORDS_H

#include "adapters/cuda/library.h"

/* From any thread. Returns false if the buffer ends in a record that CUPTI cannot read. */
bool report_records(uint8_t* buffer, size_t size);

#endif
