/* The interface of the older ROCTx library, served by Luge. Link with -lroctx64. */
#ifndef LUGE_ROCTRACER_ROCTX_H
#define LUGE_ROCTRACER_ROCTX_H

#include <rocprofiler-sdk-roctx/roctx.h>

#define ROCTX_VERSION_MAJOR 4
#define ROCTX_VERSION_MINOR 1

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

uint32_t roctx_version_major(void);
uint32_t roctx_version_minor(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
