/* ROCTx's interface, served by Luge. Link with -lrocprofiler-sdk-roctx; docs/drop-ins.md is the manual. */
#ifndef LUGE_ROCPROFILER_SDK_ROCTX_H
#define LUGE_ROCPROFILER_SDK_ROCTX_H

/* NOLINTBEGIN(modernize-*): this is C */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef uint64_t roctx_range_id_t;
typedef uint64_t roctx_thread_id_t;
struct hsa_agent_s;
struct ihipStream_t;

void roctxMarkA(const char* message);

/* Both return the range's level, which is 0 for a thread's outermost; or -1. */
int roctxRangePushA(const char* message);
int roctxRangePop(void);

/* A range that any thread may stop. Ids count up from 1, and a null message gives 0. */
roctx_range_id_t roctxRangeStartA(const char* message);
void roctxRangeStop(roctx_range_id_t id);

/* The rest return 0 for success. */

/* The thread is 0 for the whole process, or else the caller. */
int roctxProfilerPause(roctx_thread_id_t tid);
int roctxProfilerResume(roctx_thread_id_t tid);
int roctxGetThreadId(roctx_thread_id_t* tid);

int roctxNameOsThread(const char* name);
int roctxNameHsaAgent(const char* name, const struct hsa_agent_s* agent);
int roctxNameHipDevice(const char* name, int device_id);
int roctxNameHipStream(const char* name, const struct ihipStream_t* stream);

#define roctxMark(message) roctxMarkA(message)
#define roctxRangePush(message) roctxRangePushA(message)
#define roctxRangeStart(message) roctxRangeStartA(message)

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
