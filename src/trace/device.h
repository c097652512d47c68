// The names and keys by which a trace tells of GPUs. docs/gpu.md says what the values mean.
#pragma once

#include <string_view>

namespace luge::trace {

// The flow from a call to the kernel or copy that it launched. Both have the same correlation.
constexpr std::string_view kLaunchName = "launch";
constexpr std::string_view kCorrelationKey = "correlation";

constexpr std::string_view kDeviceKey = "device";
// Of a copy.
constexpr std::string_view kDirectionKey = "direction";
constexpr std::string_view kFromDeviceKey = "from_device";
constexpr std::string_view kToDeviceKey = "to_device";
// Of a kernel: the first pair for OpenCL, and the second for CUDA.
constexpr std::string_view kGlobalKey = "global";
constexpr std::string_view kLocalKey = "local";
constexpr std::string_view kGridKey = "grid";
constexpr std::string_view kBlockKey = "block";
constexpr std::string_view kSharedBytesKey = "shared_bytes";
constexpr std::string_view kPrivateBytesKey = "private_bytes";

constexpr std::string_view kOpenClGroup = "opencl";
constexpr std::string_view kCudaGroup = "cuda";
constexpr std::string_view kHipGroup = "hip";

}  // namespace luge::trace
