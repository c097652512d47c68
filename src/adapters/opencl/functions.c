/* The wrappers: every function that an ICD loader of OpenCL 3.0 exports.
 *
 * A letter for each parameter that matters, and a dot for the others:
 *
 *   q queue          e  where its event goes   E where its error goes   b  whether it blocks, or enables
 *   k kernel         d  dimensions             g global size            l  local size
 *   n bytes          r  region                 i the image of that      p  properties
 *   h event          H  list of c events       f callback               v  value, or the callback's data
 *   a what is asked  z  room for the value     s where its size goes
 */
#include "adapters/opencl/pending.h"
#include "adapters/opencl/queues.h"

#define WRAPPER(name, letters, ...)                                                            \
    LUGE_API uint64_t luge_wrap_cl##name(LUGE_ANY_PARAMETERS) {                                \
        static function_t function = {.text = "cl" #name, .parameters = letters, __VA_ARGS__}; \
        return trace_call(&function, (const uint64_t[]){LUGE_ANY_ARGUMENTS});                  \
    }

#define COMMAND(name, letters, what) WRAPPER(name, letters, .action = enqueue, .operation = (what))
#define COPY(name, letters, way) \
    WRAPPER(name, letters, .action = enqueue, .operation = "copy", .direction = (way))
#define CALL(name, letters, how) WRAPPER(name, letters, .action = (how))
#define WITHOUT_ERROR(name, letters) WRAPPER(name, letters, .action = pass_on, .has_no_error = true)
#define MAKES(name, letters) CALL(name, letters, pass_on)
#define TIMED(name) CALL(name, "", pass_on)

/* clang-format off */
COMMAND(EnqueueNDRangeKernel, "qkd.gl..e", "kernel")
COMMAND(EnqueueTask, "qk..e", "kernel")
COMMAND(EnqueueNativeKernel, "q........e", "native kernel")
COMMAND(EnqueueFillBuffer, "q....n..e", "fill")
COMMAND(EnqueueFillImage, "qi..r..e", "fill")
COMMAND(EnqueueSVMMemFill, "q...n..e", "fill")
COMMAND(EnqueueMapBuffer, "q.b..n..eE", "map")
COMMAND(EnqueueMapImage, "qib..r....eE", "map")
COMMAND(EnqueueSVMMap, "qb..n..e", "map")
COMMAND(EnqueueUnmapMemObject, "q....e", "unmap")
COMMAND(EnqueueSVMUnmap, "q...e", "unmap")
COMMAND(EnqueueMigrateMemObjects, "q.....e", "migrate")
COMMAND(EnqueueSVMMigrateMem, "q......e", "migrate")
COPY(EnqueueWriteBuffer, "q.b.n...e", "host to device")
COPY(EnqueueWriteBufferRect, "q.b..r.......e", "host to device")
COPY(EnqueueWriteImage, "qib.r.....e", "host to device")
COPY(EnqueueReadBuffer, "q.b.n...e", "device to host")
COPY(EnqueueReadBufferRect, "q.b..r.......e", "device to host")
COPY(EnqueueReadImage, "qib.r.....e", "device to host")
COPY(EnqueueCopyBuffer, "q....n..e", "device to device")
COPY(EnqueueCopyBufferRect, "q....r......e", "device to device")
COPY(EnqueueCopyImage, "qi...r..e", "device to device")
COPY(EnqueueCopyImageToBuffer, "qi..r...e", "device to device")
COPY(EnqueueCopyBufferToImage, "q.i..r..e", "device to device")
COPY(EnqueueSVMMemcpy, "qb..n..e", NULL)

CALL(CreateCommandQueue, "..pE", create_queue)
CALL(CreateCommandQueueWithProperties, "..pE", create_queue_from_list)
CALL(SetCommandQueueProperty, "qpbv", set_queue_property)
CALL(GetCommandQueueInfo, "qazvs", get_queue_info)
CALL(GetEventProfilingInfo, "h", get_profiling_info)
CALL(GetEventInfo, "ha.v", get_event_info)
CALL(SetEventCallback, "..fv", set_event_callback)
CALL(WaitForEvents, "cH", await_events)
CALL(Finish, "", await_commands)
CALL(ReleaseCommandQueue, "", await_commands)

WITHOUT_ERROR(GetExtensionFunctionAddress, "")
WITHOUT_ERROR(GetExtensionFunctionAddressForPlatform, "")
WITHOUT_ERROR(SVMAlloc, "..n")
WITHOUT_ERROR(SVMFree, "")

MAKES(CloneKernel, ".E") MAKES(CreateBuffer, "..n.E") MAKES(CreateBufferWithProperties, "...n.E")
MAKES(CreateContext, ".....E") MAKES(CreateContextFromType, "....E") MAKES(CreateEventFromEGLSyncKHR, "...E")
MAKES(CreateEventFromGLsyncKHR, "..E") MAKES(CreateFromEGLImageKHR, ".....E")
MAKES(CreateFromGLBuffer, "...E") MAKES(CreateFromGLRenderbuffer, "...E") MAKES(CreateFromGLTexture, ".....E")
MAKES(CreateFromGLTexture2D, ".....E") MAKES(CreateFromGLTexture3D, ".....E") MAKES(CreateImage, ".....E")
MAKES(CreateImage2D, ".......E") MAKES(CreateImage3D, ".........E")
MAKES(CreateImageWithProperties, "......E") MAKES(CreateKernel, "..E") MAKES(CreatePipe, ".....E")
MAKES(CreateProgramWithBinary, "......E") MAKES(CreateProgramWithBuiltInKernels, "....E")
MAKES(CreateProgramWithIL, "...E") MAKES(CreateProgramWithSource, "....E") MAKES(CreateSampler, "....E")
MAKES(CreateSamplerWithProperties, "..E") MAKES(CreateSubBuffer, "....E") MAKES(CreateUserEvent, ".E")
MAKES(LinkProgram, "........E")

TIMED(BuildProgram) TIMED(CompileProgram) TIMED(CreateKernelsInProgram) TIMED(CreateSubDevices)
TIMED(CreateSubDevicesEXT) TIMED(EnqueueAcquireEGLObjectsKHR) TIMED(EnqueueAcquireGLObjects)
TIMED(EnqueueBarrier) TIMED(EnqueueBarrierWithWaitList) TIMED(EnqueueMarker) TIMED(EnqueueMarkerWithWaitList)
TIMED(EnqueueReleaseEGLObjectsKHR) TIMED(EnqueueReleaseGLObjects) TIMED(EnqueueSVMFree)
TIMED(EnqueueWaitForEvents) TIMED(Flush) TIMED(GetContextInfo) TIMED(GetDeviceAndHostTimer)
TIMED(GetDeviceIDs) TIMED(GetDeviceInfo) TIMED(GetGLContextInfoKHR) TIMED(GetGLObjectInfo)
TIMED(GetGLTextureInfo) TIMED(GetHostTimer) TIMED(GetImageInfo) TIMED(GetKernelArgInfo) TIMED(GetKernelInfo)
TIMED(GetKernelSubGroupInfo) TIMED(GetKernelSubGroupInfoKHR) TIMED(GetKernelWorkGroupInfo)
TIMED(GetMemObjectInfo) TIMED(GetPipeInfo) TIMED(GetPlatformIDs) TIMED(GetPlatformInfo)
TIMED(GetProgramBuildInfo) TIMED(GetProgramInfo) TIMED(GetSamplerInfo) TIMED(GetSupportedImageFormats)
TIMED(ReleaseContext) TIMED(ReleaseDevice) TIMED(ReleaseDeviceEXT) TIMED(ReleaseEvent) TIMED(ReleaseKernel)
TIMED(ReleaseMemObject) TIMED(ReleaseProgram) TIMED(ReleaseSampler) TIMED(RetainCommandQueue)
TIMED(RetainContext) TIMED(RetainDevice) TIMED(RetainDeviceEXT) TIMED(RetainEvent) TIMED(RetainKernel)
TIMED(RetainMemObject) TIMED(RetainProgram) TIMED(RetainSampler) TIMED(SetContextDestructorCallback)
TIMED(SetDefaultDeviceCommandQueue) TIMED(SetKernelArg) TIMED(SetKernelArgSVMPointer) TIMED(SetKernelExecInfo)
TIMED(SetMemObjectDestructorCallback) TIMED(SetProgramReleaseCallback) TIMED(SetProgramSpecializationConstant)
TIMED(SetUserEventStatus) TIMED(UnloadCompiler) TIMED(UnloadPlatformCompiler)
    /* clang-format on */
