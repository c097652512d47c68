#include <assert.h>
#include <pthread.h>
#include <rocprofiler-sdk-roctx/roctx.h>
#include <stddef.h>
#include <unistd.h>
#ifdef OLD
#include <roctracer/roctx.h>
#endif

static roctx_range_id_t handover;

static void* help(void* main_thread) {
    assert(roctxNameOsThread("helper") == 0);
    assert(roctxRangePop() == -1);
    assert(roctxRangePush("helping") == 0 && roctxRangePop() == 0);
    roctxRangeStop(handover);
    assert(roctxProfilerPause(*(roctx_thread_id_t*)main_thread) != 0);
    return NULL;
}

int main(int argc, char** argv) {
#ifdef OLD
    assert(roctx_version_major() == 4 && roctx_version_minor() == 1);
#endif
    roctx_thread_id_t self = 0;
    assert(roctxGetThreadId(&self) == 0 && self == (roctx_thread_id_t)getpid());
    assert(roctxRangePush("outer") == 0 && roctxRangePush("inner") == 1);
    roctxMark("mark");
    handover = roctxRangeStart("handover");
    assert(handover == 1 && roctxRangePop() == 1);

    // More than there can be open at once, while the first stays open.
    for (long i = 0; argc > 1 && i < 140000; i++) roctxRangeStop(roctxRangeStart(argv[1]));

    assert(roctxProfilerPause(self) == 0);
    roctxMark("hidden");
    pthread_t helper;
    pthread_create(&helper, NULL, help, &self);
    pthread_join(helper, NULL);
    assert(roctxProfilerResume(self) == 0);

    assert(roctxProfilerPause(0) == 0 && roctxProfilerPause(0) == 0);
    assert(roctxRangePush("hidden") == 1);
    const roctx_range_id_t hidden = roctxRangeStart("hidden");
    assert(argc > 1 || hidden == 2);
    assert(roctxProfilerResume(0) == 0 && roctxRangePop() == 1);
    roctxRangeStop(hidden);
    assert(roctxNameHipDevice("left", 3) == 0);
    assert(roctxRangePop() == 0 && roctxRangePop() == -1);

    roctxMark(NULL);
    assert(roctxRangePush(NULL) == -1 && roctxRangeStart(NULL) == 0 && roctxGetThreadId(NULL) != 0);
    roctxRangeStop(0);
    roctxRangeStop(handover);
    roctxRangeStop(987654321);
    return 0;
}
