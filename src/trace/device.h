// The names and keys by which a trace describes work on GPUs. docs/gpu.md says what the values mean.
#pragma once

#include <string_view>

namespace luge::trace {

// The flow from a call to the kernel or copy that it launched. Both have the same correlation.
constexpr std::string_view kLaunchName = "launch";
constexpr std::string_view kCorrelationKey = "correlation";

constexpr std::string_view kDeviceKey = "device";
// The keys of a copy.
constexpr std::string_view kDirectionKey = "direction";
constexpr std::string_view kFromDeviceKey = "from_device";
constexpr std::string_view kToDeviceKey = "to_device";
// The keys of a kernel. OpenCL has `global` and `local`, and CUDA `grid` and `block`.
constexpr std::string_view kGlobalKey = "global";
constexpr std::string_view kLocalKey = "local";
constexpr std::string_view kGridKey = "grid";
constexpr std::string_view kBlockKey = "block";
constexpr std::string_view kSharedBytesKey = "shared_bytes";
constexpr std::string_view kPrivateBytesKey = "private_bytes";
constexpr std::string_view kRegistersKey = "registers";
// Those that only AMD's kernels have.
constexpr std::string_view kAccumulationRegistersKey = "accumulation_registers";
constexpr std::string_view kScalarRegistersKey = "scalar_registers";
constexpr std::string_view kHardwareQueueKey = "hardware_queue";

constexpr std::string_view kOpenClGroup = "opencl";
constexpr std::string_view kCudaGroup = "cuda";
constexpr std::string_view kHipGroup = "hip";

}  // namespace luge::trace
