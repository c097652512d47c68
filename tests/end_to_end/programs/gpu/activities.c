// Hands the CUDA adapter calls and activity records through the stand-in, and ends as its argument says.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "luge/luge.h"
#include "stand_in.h"

#if CUDA_VERSION >= 13000
typedef CUpti_ActivityKernel10 kernel_t;
#else
typedef CUpti_ActivityKernel9 kernel_t;
#endif
#if CUDA_VERSION >= 12080
typedef CUpti_ActivityMemcpy6 copy_t;
#else
typedef CUpti_ActivityMemcpy5 copy_t;
#endif

#define RUNTIME(name, version) CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##name##_##version, #name
#define DRIVER(name) CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name, #name
#define ADD(type, ...) add_record(&(type){__VA_ARGS__}, sizeof(type))
#define TIMES(duration) .start = run_for(duration), .end = began + (duration), .correlationId = correlation

static const char symbol[] = "_Z5scalePfi";
static uint32_t correlation;
static uint64_t began;

static void call_around(CUpti_CallbackDomain domain, CUpti_CallbackId id, const char* name, int result,
                        void (*inside)(void)) {
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API) correlation++;
    CUpti_CallbackData call = {.callbackSite = CUPTI_API_ENTER,
                               .functionName = name,
                               .symbolName = (const char*)8,
                               .correlationData = &(uint64_t){0},
                               .correlationId = correlation};
    call_back(domain, id, &call);
    if (inside != NULL) inside();
    call.callbackSite = CUPTI_API_EXIT;
    call.functionReturnValue = &result;
    call_back(domain, id, &call);
    cuptiGetTimestamp(&began);
}

static uint64_t run_for(uint64_t duration) {
    usleep(duration / 1000 + 1);
    return began;
}

static void launch_in_driver(void) { call_around(DRIVER(cuLaunchKernel), 0, NULL); }
static void launch(int result) { call_around(RUNTIME(cudaLaunchKernel, v7000), result, launch_in_driver); }

static int add_kernel(uint64_t start, uint64_t duration, uint32_t stream) {
    return ADD(kernel_t, .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = symbol, .start = start,
               .end = start + duration, .correlationId = correlation, .deviceId = 1, .streamId = stream,
               .gridX = 2, .gridY = 3, .gridZ = 4, .blockX = 32, .blockY = 2, .blockZ = 1,
               .staticSharedMemory = 100, .dynamicSharedMemory = 28, .localMemoryPerThread = 16,
               .registersPerThread = 40);
}

static int run_kernel(void) {
    launch(0);
    return add_kernel(run_for(2000000), 2000000, 7);
}

static void tour(void) {
    run_kernel();
    call_around(RUNTIME(cudaMemcpy, v3020), 0, NULL);
    ADD(copy_t, .kind = CUPTI_ACTIVITY_KIND_MEMCPY, .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_ATOH,
        TIMES(300000), .bytes = 5ULL << 32, .deviceId = 1, .streamId = 7);
    call_around(RUNTIME(cudaMemcpyPeer, v4000), 0, NULL);
    ADD(CUpti_ActivityMemcpyPtoP4, .kind = CUPTI_ACTIVITY_KIND_MEMCPY2, TIMES(200000), .bytes = 64,
        .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, .srcDeviceId = 0, .dstDeviceId = 1, .streamId = 9);
    call_around(RUNTIME(cudaMemset, v3020), 0, NULL);
    ADD(CUpti_ActivityMemset4, .kind = CUPTI_ACTIVITY_KIND_MEMSET, TIMES(100000), .bytes = 12, .streamId = 9);
    call_around(RUNTIME(cudaMemcpy, v3020), 0, NULL);  // of nothing
}

static void make_node(void) {
    call_back(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, NULL);
}
static void capture_in_driver(void) { call_around(DRIVER(cuLaunchKernel), 0, make_node); }

static void* finish_capture(void* unused) {
    call_around(RUNTIME(cudaLaunchKernel, v7000), 0, capture_in_driver);
    call_around(RUNTIME(cudaStreamEndCapture, v10000), 0, NULL);
    return NULL;
}

// One thread begins a capture and uses another stream meanwhile. A second one adds to the capture and ends it.
static void capture(void) {
    call_around(RUNTIME(cudaStreamBeginCapture, v10000), 0, NULL);
    run_kernel();
    pthread_t thread;
    pthread_create(&thread, NULL, finish_capture, NULL);
    pthread_join(thread, NULL);
    run_kernel();
    call_around(RUNTIME(cudaGraphLaunch, v10000), 0, make_node);
    add_kernel(run_for(1000), 1000, 7);
    await_delivery();
    raise(SIGKILL);
}

static void disorder(void) {
    printf("by thread %d\n", has_buffers_by_thread());
    hold_buffer();
    call_around(RUNTIME(cudaGraphLaunch, v10000), 0, NULL);
    run_for(1000 * 1000);
    for (int node = 100; node-- > 0;) add_kernel(began + node * 10000, 1000, 7);
}

// None of these leaves a record to wait for.
static void launch_in_vain(void) {
    launch(cudaErrorInvalidConfiguration);
    call_around(RUNTIME(cudaStreamBeginCapture, v10000), 0, NULL);
    call_around(RUNTIME(cudaLaunchKernel, v7000), 0, capture_in_driver);
    call_around(RUNTIME(cudaStreamEndCapture, v10000), 0, NULL);
    luge_pause(LUGE_PROCESS);
    run_kernel();
    luge_resume(LUGE_PROCESS);
}

static void crash(void) {
    launch_in_vain();
    run_kernel();
    await_delivery();
    hold_buffer();
    run_kernel();
    run_kernel();
    raise(SIGKILL);
}

static void graph(void) {
    call_around(RUNTIME(cudaGraphLaunch, v10000), 0, NULL);
    run_for(1000 * 1000);
    for (int node = 0; node < 1000; node++) add_kernel(began + node * 1000, 1000, 7);
}

static void losses(void) {
    hold_buffer();
    run_kernel();
    launch(0);
    add_kernel(0, 0, 7);
    drop_records(5);
}

static void ignore(void* data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* call) {}

static void own_client(void) {
    hold_buffer();
    run_kernel();
    CUpti_SubscriberHandle subscriber;
    printf("subscribed %d\n", cuptiSubscribe(&subscriber, ignore, NULL));
    printf("recorded %d\n", run_kernel());
    printf("by thread %d\n", has_buffers_by_thread());
}

int main(int argc, char** argv) {
#define MODE(name) \
    if (argc > 1 && strcmp(argv[1], #name) == 0) name();
    // The call that starts the driver has no entry.
    call_around(RUNTIME(cudaGetDeviceCount, v3020), 0, start_driver);
    MODE(tour) MODE(crash) MODE(graph) MODE(losses) MODE(own_client) MODE(capture) MODE(disorder) return 0;
}
