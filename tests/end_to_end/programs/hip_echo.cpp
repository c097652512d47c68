// Without a device the real runtime fails before it reads most arguments. This stand-in prints them, and has
// functions of a later version. With -DPROGRAM, it is the program that calls it.
#include <hip/hip_runtime_api.h>

#include <cstdio>

extern "C" hipError_t hipGetDevicePropertiesR0600(void* properties, int device);
extern "C" hipError_t hipOfTomorrow(int value);

#ifdef PROGRAM
int main() {
    void* memory = nullptr;
    hipFunction_t function = nullptr;
    hipIpcMemHandle_t handle;
    for (size_t index = 0; index < sizeof handle.reserved; index++) handle.reserved[index] = '0' + index;
    int errors = hipTexRefSetMipmapLevelClamp(nullptr, 1.5F, -2.25F);
    errors += hipIpcOpenMemHandle(&memory, handle, 9);
    errors += hipMalloc(&memory, 64);
    errors += hipModuleGetFunction(&function, nullptr, "saxpy");
    errors += hipModuleLaunchKernel(function, 1, 2, 3, 4, 5, 6, 7, nullptr, nullptr, &memory);
    errors += hipGetDevicePropertiesR0600(nullptr, 4);
    return errors + hipOfTomorrow(8);
}
#else
#define ECHO(...) (std::printf(__VA_ARGS__), hipSuccess)

extern "C" void __hipRegisterFatBinary() {}

hipError_t hipTexRefSetMipmapLevelClamp(textureReference*, float low, float high) {
    return ECHO("%g %g\n", low, high);
}

hipError_t hipIpcOpenMemHandle(void**, hipIpcMemHandle_t handle, unsigned flags) {
    return ECHO("%.64s %u\n", handle.reserved, flags);
}

hipError_t hipMalloc(void** memory, size_t bytes) {
    *memory = reinterpret_cast<void*>(0x1000);
    return ECHO("%zu\n", bytes);
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t, const char* name) {
    *function = reinterpret_cast<hipFunction_t>(0x2000);
    return ECHO("%s\n", name);
}

hipError_t hipModuleLaunchKernel(hipFunction_t, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned z,
                                 unsigned shared, hipStream_t, void**, void** extra) {
    return ECHO("%u %u %p\n", z, shared, *extra);
}

hipError_t hipGetDevicePropertiesR0600(void*, int device) { return ECHO("%d\n", device); }

hipError_t hipOfTomorrow(int value) { return ECHO("%d\n", value); }
#endif
