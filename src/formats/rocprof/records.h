// A trace as the records that rocprofv3 knows, for its CSV files and for its database.
#pragma once

#include <array>
#include <functional>

#include "analysis/call_stream.h"
#include "formats/exporters.h"
#include "trace/arguments.h"

namespace luge::formats::rocprof {

// Agent N + 1 is device N.
constexpr uint64_t kHostAgent = 0;

constexpr std::string_view kMarkerCategory = "MARKER_CORE_RANGE_API";
constexpr std::string_view kKernelCategory = "KERNEL_DISPATCH";
constexpr std::string_view kCopyCategory = "MEMORY_COPY";
// What rocprofiler-systems calls the functions that it has instrumented.
constexpr std::string_view kFunctionCategory = "host";

using Shape = std::array<uint64_t, 3>;

// What is not known is 0.
struct Kernel {
    uint64_t agent = 0;
    Shape group_size{};
    Shape items{};
    uint64_t shared_bytes = 0;
    uint64_t private_bytes = 0;
    uint64_t registers = 0;
    uint64_t accumulation_registers = 0;
    uint64_t scalar_registers = 0;
};

struct Copy {
    uint64_t from_agent = 0;
    uint64_t to_agent = 0;
    uint64_t bytes = 0;
};

struct Record {
    // A marker is what the program has marked itself. An interface is that of a GPU.
    enum class Sort : uint8_t { kFunction, kMarker, kInterface, kKernel, kCopy };

    const analysis::Call* call = nullptr;
    Sort sort = Sort::kFunction;
    std::string_view category;
    std::string_view name;
    uint64_t pid = 0;
    uint64_t tid = 0;    // for a range or an operation, of the thread that started it
    uint64_t id = 0;     // an operation has that of its launch
    uint64_t start = 0;  // by CLOCK_BOOTTIME
    uint64_t end = 0;
    uint64_t stream = 0;  // from 1, for a kernel or a copy
    uint64_t queue = 0;
    Kernel kernel;
    Copy copy;
};

uint64_t boot_time(const trace::TraceFile& file, trace::Nanos time);

// Visits the records in the order of their starts. The result has their number, and what was left out.
Exported for_each_record(const analysis::Selection& selection, const ExportOptions& options,
                         const std::function<void(const Record&)>& visit);

}  // namespace luge::formats::rocprof
