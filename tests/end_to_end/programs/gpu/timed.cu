// Runs kernels and copies, and prints for each name how often it ran and how long CUDA's events say it took.
// With the argument `crash`, it is killed a second after its last kernel. Any error ends it with status 3.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CHECK(call) check(call, #call)

static void check(cudaError_t error, const char* what) {
    if (error == cudaSuccess) return;
    printf("%s gave %s: %s\n", what, cudaGetErrorName(error), cudaGetErrorString(error));
    exit(3);
}

__device__ void spin(long long cycles) {
    for (const long long start = clock64(); clock64() - start < cycles;) {
    }
}

__global__ void lead(long long cycles) { spin(cycles); }
__global__ void brief(long long cycles) { spin(cycles); }
__global__ void lengthy(long long cycles) { spin(cycles); }
__global__ void tiny(int* count) { atomicAdd(count, 1); }
__global__ void in_graph(int* count) { atomicAdd(count, 1); }

static int leads;

// A kernel ahead keeps the device busy until the host has queued everything, so that the events measure
// nothing but what lies between them.
static void time_kernel(const char* name, void (*kernel)(long long), long long cycles, cudaStream_t stream) {
    const int rounds = 10;
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, kernel));  // loads it now, and not between the events
    cudaEvent_t start, end;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    double sum_ns = 0;
    for (int round = 0; round < rounds; round++, leads++) {
        lead<<<1, 1, 0, stream>>>(20000000);
        CHECK(cudaEventRecord(start, stream));
        kernel<<<dim3(2, 3), 32, 0, stream>>>(cycles);
        CHECK(cudaGetLastError());
        CHECK(cudaEventRecord(end, stream));
        CHECK(cudaEventSynchronize(end));
        float milliseconds = 0;
        CHECK(cudaEventElapsedTime(&milliseconds, start, end));
        sum_ns += milliseconds * 1e6;
    }
    printf("%s\t%d\t%.0f\n", name, rounds, sum_ns);
}

static void launch_graph(int* count, cudaStream_t stream) {
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int node = 0; node < 3; node++) in_graph<<<1, 1, 0, stream>>>(count);
    usleep(200000);  // so that the adapter asks for records during the capture
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&runnable, graph, 0));
    for (int round = 0; round < 4; round++) CHECK(cudaGraphLaunch(runnable, stream));
    printf("in_graph(int*)\t12\t\n");
}

int main(int argc, char**) {
    int devices = 0;
    CHECK(cudaGetDeviceCount(&devices));
    cudaStream_t streams[2];
    for (cudaStream_t& stream : streams) CHECK(cudaStreamCreate(&stream));
    int* count;
    int counted = 0;
    CHECK(cudaMalloc(&count, 1024));
    CHECK(cudaMemset(count, 0, 1024));
    CHECK(cudaMemcpy(count, &counted, sizeof counted, cudaMemcpyHostToDevice));

    time_kernel("brief(long long)", brief, 4000000, streams[0]);
    time_kernel("lengthy(long long)", lengthy, 40000000, streams[1]);
    for (int round = 0; round < 5000; round++) tiny<<<1, 1, 0, streams[round % 2]>>>(count);
    launch_graph(count, streams[0]);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(&counted, count, sizeof counted, cudaMemcpyDeviceToHost));
    printf("lead(long long)\t%d\t\ntiny(int*)\t%d\t\n", leads, counted - 12);
    printf("fill\t1\t\ncopy host to device\t1\t\ncopy device to host\t1\t\n");
    if (argc > 1) {
        fflush(stdout);
        sleep(1);
        raise(SIGKILL);
    }
}
