// Uses OpenCL in the way that its first argument names.
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "luge/luge.h"

#define CHECK(call) check(call, #call)
#define SIZES(...) ((const size_t[]){__VA_ARGS__})

enum { BYTES = 1 << 16 };

static const char* source =
    "kernel void churn(global uint* a, uint n) {"
    "    uint x = a[0]; for (uint i = 0; i < n; i++) x = x * x + i; a[1] = x; }"
    "kernel void step_up(global uint* a) { atomic_inc(a + 2); }";

static cl_device_id device;
static cl_context context;
static cl_kernel churn, step_up;
static cl_mem buffer;
static unsigned host[BYTES / 4];

static void check(cl_int error, const char* what) {
    if (error == CL_SUCCESS) return;
    fprintf(stderr, "%s gave %d\n", what, error);
    exit(1);
}

static void set_up(void) {
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    churn = clCreateKernel(program, "churn", NULL);
    step_up = clCreateKernel(program, "step_up", NULL);
    buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, host, NULL);
    CHECK(clSetKernelArg(churn, 0, sizeof buffer, &buffer));
    CHECK(clSetKernelArg(churn, 1, sizeof(cl_uint), &(cl_uint){3000000}));
    CHECK(clSetKernelArg(step_up, 0, sizeof buffer, &buffer));
}

static cl_command_queue new_queue(cl_command_queue_properties properties) {
    return clCreateCommandQueue(context, device, properties, NULL);
}

static void step(cl_command_queue queue, cl_event gate, cl_event* event) {
    CHECK(clEnqueueTask(queue, step_up, gate != NULL, gate != NULL ? &gate : NULL, event));
}

static void do_nothing(void* unused) { (void)unused; }

// One command of each sort, on a queue without profiling.
static void tour(void) {
    cl_command_queue queue = new_queue(0);
    cl_mem other = clCreateBuffer(context, 0, BYTES, NULL, NULL);
    cl_mem image = clCreateImage(
        context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT},
        &(cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8}, NULL,
        NULL);
    void* shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 512, 0);
    const size_t* origin = SIZES(0, 0, 0);
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    CHECK(clEnqueueNDRangeKernel(queue, step_up, 2, NULL, SIZES(8, 6), SIZES(4, 2), 0, NULL, NULL));
    CHECK(clEnqueueNDRangeKernel(queue, step_up, 1, NULL, SIZES(5), NULL, 0, NULL, NULL));
    CHECK(clEnqueueTask(queue, churn, 0, NULL, NULL));
    CHECK(clEnqueueCopyBuffer(queue, buffer, other, 0, 0, 1000, 0, NULL, NULL));
    CHECK(clEnqueueFillBuffer(queue, other, "x", 1, 1000, 200, 0, NULL, NULL));
    CHECK(clEnqueueWriteImage(queue, image, CL_TRUE, origin, SIZES(4, 2, 1), 0, 0, host, 0, NULL, NULL));
    CHECK(clEnqueueSVMMemcpy(queue, CL_FALSE, shared, host, 300, 0, NULL, NULL));
    CHECK(clEnqueueNativeKernel(queue, do_nothing, host, 4, 0, NULL, NULL, 0, NULL, NULL));
    void* mapped = clEnqueueMapBuffer(queue, other, CL_TRUE, CL_MAP_READ, 0, 64, 0, NULL, NULL, NULL);
    CHECK(clEnqueueUnmapMemObject(queue, other, mapped, 0, NULL, NULL));
    CHECK(clEnqueueReadBufferRect(queue, other, CL_TRUE, origin, origin, SIZES(12, 3, 2), 0, 0, 0, 0, host, 0,
                                  NULL, NULL));
    printf("steps %u\n", host[2]);
    printf("errors %d %d %p\n", clEnqueueNDRangeKernel(queue, step_up, 7, NULL, NULL, NULL, 0, NULL, NULL),
           clEnqueueReadBuffer(NULL, buffer, CL_TRUE, 0, 4, host, 0, NULL, NULL),
           (void*)clCreateBuffer(context, 0, 0, NULL, NULL));
}

// Prints what device_check.py compares.
static void timed(void) {
    cl_command_queue queue = new_queue(CL_QUEUE_PROFILING_ENABLE);
    unsigned long sum = 0;
    for (int round = 0; round < 5; round++) {
        cl_event event;
        cl_ulong start, end;
        CHECK(clEnqueueTask(queue, churn, 0, NULL, &event));
        CHECK(clWaitForEvents(1, &event));
        CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
        CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        sum += end - start;
    }
    for (int round = 0; round < 7; round++) step(queue, NULL, NULL);
    CHECK(clFinish(queue));
    printf("churn\t5\t%lu\nstep_up\t7\t\n", sum);
}

static void print_profiling(cl_event event) {
    cl_ulong time = 0;
    size_t size = 0;
    errno = EDOM;
    const cl_int error = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, &size);
    printf(" profiling %d %d %zu, errno %d;", error, time != 0, size, errno);
}

static void CL_CALLBACK print_from_callback(cl_event event, cl_int status, void* text) {
    printf(" %s %d", (const char*)text, status);
    print_profiling(event);
}

static void print_counts(cl_command_queue queue, cl_event event) {
    cl_uint counts[5];
    CHECK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, 4, &counts[0], NULL));
    CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_REFERENCE_COUNT, 4, &counts[1], NULL));
    CHECK(clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, 4, &counts[2], NULL));
    CHECK(clGetKernelInfo(step_up, CL_KERNEL_REFERENCE_COUNT, 4, &counts[3], NULL));
    CHECK(clGetMemObjectInfo(buffer, CL_MEM_REFERENCE_COUNT, 4, &counts[4], NULL));
    printf(" references %u %u %u %u %u;", counts[0], counts[1], counts[2], counts[3], counts[4]);
}

// The driver lets go of a command after it has said that it is over. With one worker, it has when the next
// one has run.
static void let_driver_finish(void) {
    static cl_command_queue queue;
    if (queue == NULL)
        queue = clCreateCommandQueue(clCreateContext(NULL, 1, &device, NULL, NULL, NULL), device, 0, NULL);
    CHECK(clEnqueueNativeKernel(queue, do_nothing, host, 4, 0, NULL, NULL, 0, NULL, NULL));
    CHECK(clFinish(queue));
}

static void print_all_about(cl_command_queue queue) {
    if (queue == NULL) {
        puts("no queue");
        return;
    }
    cl_queue_properties list[8] = {9, 9, 9, 9, 9, 9, 9, 9};
    size_t size = 99;
    CHECK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof *list, &list[7], NULL));
    printf("properties %lu; short list %d;", list[7],
           clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 1, list, NULL));
    printf(" list %d", clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size));
    printf(" %zu: %lu %lu %lu %lu;", size, list[0], list[1], list[2], list[3]);
    cl_event gate = clCreateUserEvent(context, NULL), event;
    step(queue, gate, NULL);
    step(queue, gate, &event);
    print_counts(queue, event);
    print_profiling(event);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    let_driver_finish();
    print_counts(queue, event);
    CHECK(clSetEventCallback(event, CL_COMPLETE, print_from_callback, "callback"));
    CHECK(clReleaseCommandQueue(queue));
    print_profiling(event);
    print_profiling(gate);
    CHECK(clReleaseEvent(event));
    puts("");
}

// Prints whatever could betray the adapter.
static void curious(void) {
    const cl_queue_properties any_order = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    const cl_queue_properties choices[] = {0, CL_QUEUE_PROFILING_ENABLE, any_order, 1 << 20};
    for (int index = 0; index < 4; index++) {
        const cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, choices[index], 0};
        print_all_about(new_queue(choices[index]));
        print_all_about(clCreateCommandQueueWithProperties(context, device, list, NULL));
    }
    print_all_about(clCreateCommandQueueWithProperties(context, device, NULL, NULL));
    print_all_about(clCreateCommandQueueWithProperties(context, device, &(cl_queue_properties){0}, NULL));
    print_profiling(NULL);
}

static void* launch_many(void* count) {
    cl_command_queue queue = new_queue(0);
    cl_mem own = clCreateBuffer(context, 0, 64, NULL, NULL);
    for (long round = 0; round < (long)count; round++) {
        CHECK(clEnqueueFillBuffer(queue, own, "x", 1, 0, 64, 0, NULL, NULL));
        if (round % 100 == 0) CHECK(clFinish(queue));
    }
    CHECK(clFinish(queue));
    return NULL;
}

static void crowd(void) {
    pthread_t threads[4];
    for (int index = 0; index < 4; index++) pthread_create(&threads[index], NULL, launch_many, (void*)2000);
    for (int index = 0; index < 4; index++) pthread_join(threads[index], NULL);
    _exit(0);
}

// The second command overtakes the first, which never runs.
static void overtake(void) {
    cl_command_queue queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event event;
    step(queue, clCreateUserEvent(context, NULL), NULL);
    CHECK(clEnqueueNativeKernel(queue, do_nothing, host, 4, 0, NULL, NULL, 0, NULL, &event));
    CHECK(clWaitForEvents(1, &event));
    _exit(0);
}

static void paused(void) {
    cl_command_queue queue = new_queue(0);
    cl_event gate = clCreateUserEvent(context, NULL);
    step(queue, gate, NULL);
    luge_pause(LUGE_PROCESS);
    CHECK(clEnqueueTask(queue, churn, 0, NULL, NULL));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clFinish(queue));
    luge_resume(LUGE_PROCESS);
    step(queue, NULL, NULL);
    CHECK(clFinish(queue));
}

// Ten commands run and three never do. It waits for a line between the first five and the rest.
static void killed(void) {
    cl_command_queue queue = new_queue(0);
    cl_event gate = clCreateUserEvent(context, NULL);
    for (int round = 0; round < 5; round++) step(queue, NULL, NULL);
    CHECK(clFinish(queue));
    step(new_queue(0), gate, NULL);
    printf("%d\n", getpid());
    fflush(stdout);
    getchar();
    for (int round = 0; round < 5; round++) step(queue, NULL, NULL);
    CHECK(clFinish(queue));
    for (int round = 0; round < 2; round++) step(queue, gate, NULL);
    raise(SIGKILL);
}

// Asks nothing after its launch.
static void silent(void) {
    cl_command_queue queue = new_queue(0);
    CHECK(clEnqueueTask(queue, churn, 0, NULL, NULL));
    CHECK(clFlush(queue));
    getchar();
}

int main(int argc, char** argv) {
#define MODE(name) \
    if (argc > 1 && strcmp(argv[1], #name) == 0) name();
    set_up();
    MODE(tour)
    MODE(timed) MODE(curious) MODE(crowd) MODE(overtake) MODE(paused) MODE(killed) MODE(silent) return 0;
}
