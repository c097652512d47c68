// Calls the real HIP runtime through its own header, and prints each result by its name.
#include <hip/hip_runtime_api.h>

#include <cstdio>

extern "C" {
void** __hipRegisterFatBinary(const void* wrapper);
void __hipRegisterFunction(void** module, const void* host, char* device, const char* name, unsigned limit,
                           void* thread, void* block, void* block_size, void* grid_size, int* warp_size);
}

#define SHOW(function, ...) std::printf(#function " %s\n", hipGetErrorName(function(__VA_ARGS__)))

void scale(float*, int) {}

// What the compiler's code does as a module loads. The runtime reads the kernels only when one runs.
void register_kernel() {
    static const char kBundle[64] = "__CLANG_OFFLOAD_BUNDLE__";
    static const struct {
        unsigned magic = 0x48495046;
        unsigned version = 1;
        const void* binary = kBundle;
        const void* unused = nullptr;
    } kWrapper;
    static char symbol[] = "_Z5scalePfi";
    __hipRegisterFunction(__hipRegisterFatBinary(&kWrapper), reinterpret_cast<void*>(scale), symbol, symbol,
                          -1, nullptr, nullptr, nullptr, nullptr, nullptr);
}

extern "C" [[gnu::noinline]] hipError_t finish() { return hipDeviceSynchronize(); }

int main() {
    static char host[4096];
    void* memory = nullptr;
    int number = 0;
    register_kernel();
    SHOW(hipGetDeviceCount, &number);
    SHOW(hipRuntimeGetVersion, &number);
    SHOW(hipMalloc, &memory, size_t{5} << 32);
    for (int round = 0; round < 3; round++) SHOW(hipMemcpy, host, host + 8, 100, hipMemcpyHostToDevice);
    SHOW(hipMemcpy2DAsync, host, 64, host, 64, 48, 7, hipMemcpyDeviceToHost, hipStreamPerThread);
    SHOW(hipMemset3DAsync, make_hipPitchedPtr(host, 64, 64, 4), -2, make_hipExtent(11, 12, 13),
         hipStreamPerThread);
    SHOW(hipLaunchKernel, reinterpret_cast<void*>(scale), dim3(2, 3, 4), dim3(5, 6, 7), nullptr, 96,
         hipStreamPerThread);
    SHOW(hipModuleLaunchKernel, nullptr, 2, 3, 4, 5, 6, 7, 96, hipStreamPerThread, nullptr, nullptr);
    SHOW(hipIpcOpenMemHandle, &memory, hipIpcMemHandle_t{}, 1);
    SHOW(hipPeekAtLastError);
    const hipChannelFormatDesc format = hipCreateChannelDesc(1, 2, 3, 4, hipChannelFormatKindFloat);
    std::fprintf(stderr, "%d %d %d %d %d %d\n", number, format.x, format.y, format.z, format.w, format.f);
    return finish();
}
