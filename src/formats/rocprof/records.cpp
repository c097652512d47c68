#include "formats/rocprof/records.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "support/units.h"
#include "trace/device.h"

namespace luge::formats::rocprof {
namespace {

using Arguments = std::span<const trace::Argument>;
using Sort = Record::Sort;

// Launches are numbered within their process. Each process gets this many ids, after those of other calls.
constexpr uint64_t kIdsPerProcess = 10'000'000'000;

std::optional<uint64_t> number(Arguments arguments, std::string_view key) {
    const trace::Argument* argument = trace::find_argument(arguments, key);
    const double value = argument != nullptr ? trace::value_number(argument->value) : -1;
    return value >= 0 && value < 0x1p63 ? std::optional(static_cast<uint64_t>(value)) : std::nullopt;
}

std::string text(Arguments arguments, std::string_view key) {
    const trace::Argument* argument = trace::find_argument(arguments, key);
    return argument != nullptr ? trace::value_text(*argument) : "";
}

// Of `64x1x1`. What is missing is 0.
Shape shape(Arguments arguments, std::string_view key) {
    const std::string sizes = text(arguments, key);
    const char* next = sizes.data();
    const char* const end = next + sizes.size();
    Shape parsed{};
    for (uint64_t& size : parsed) {
        next = std::from_chars(next, end, size).ptr;
        if (next != end) next++;
    }
    return parsed;
}

uint64_t agent(Arguments arguments, std::string_view key = trace::kDeviceKey) {
    return 1 + number(arguments, key).value_or(number(arguments, trace::kDeviceKey).value_or(0));
}

std::string_view interface_of(const trace::Name& name) {
    if (name.group == trace::kOpenClGroup) return "OPENCL_API";
    if (name.group == trace::kCudaGroup)
        return name.text.find("cuda") != std::string::npos ? "CUDA_RUNTIME_API" : "CUDA_DRIVER_API";
    if (name.group == "hsa") return name.text.starts_with("hsa_amd_") ? "HSA_AMD_EXT_API" : "HSA_CORE_API";
    if (name.group == "rccl") return "RCCL_API";
    return name.text.starts_with("__hip") ? "HIP_COMPILER_API" : "HIP_RUNTIME_API";
}

Kernel kernel_of(Arguments arguments) {
    // rocprofv3's grid counts work-items, and CUDA's counts blocks.
    const bool has_blocks = trace::find_argument(arguments, trace::kGridKey) != nullptr;
    Kernel kernel{.agent = agent(arguments),
                  .group_size = shape(arguments, has_blocks ? trace::kBlockKey : trace::kLocalKey),
                  .items = shape(arguments, has_blocks ? trace::kGridKey : trace::kGlobalKey),
                  .shared_bytes = number(arguments, trace::kSharedBytesKey).value_or(0),
                  .private_bytes = number(arguments, trace::kPrivateBytesKey).value_or(0),
                  .registers = number(arguments, trace::kRegistersKey).value_or(0),
                  .accumulation_registers = number(arguments, trace::kAccumulationRegistersKey).value_or(0),
                  .scalar_registers = number(arguments, trace::kScalarRegistersKey).value_or(0)};
    if (has_blocks)
        std::ranges::transform(kernel.items, kernel.group_size, kernel.items.begin(), std::multiplies());
    return kernel;
}

void describe_copy(Arguments arguments, Record& record) {
    constexpr std::string_view kNames[2][2] = {{"MEMORY_COPY_DEVICE_TO_DEVICE", "MEMORY_COPY_DEVICE_TO_HOST"},
                                               {"MEMORY_COPY_HOST_TO_DEVICE", "MEMORY_COPY_HOST_TO_HOST"}};
    const std::string direction = text(arguments, trace::kDirectionKey);
    const bool from_host = direction.starts_with("host");
    const bool to_host = direction.ends_with("host");
    record.name = direction == "unknown" ? "MEMORY_COPY_NONE" : kNames[from_host][to_host];
    record.copy = {from_host ? kHostAgent : agent(arguments, trace::kFromDeviceKey),
                   to_host ? kHostAgent : agent(arguments, trace::kToDeviceKey),
                   number(arguments, trace::kBytesKey).value_or(0)};
}

class Describer {
public:
    explicit Describer(const trace::Trace& trace) : trace_(trace) {}

    Record describe(const analysis::Call& call) {
        const trace::Name& name = trace_.names[call.name];
        const trace::TrackInfo& track = trace_.tracks[call.track];
        const bool is_marker = name.kind == trace::Kind::kPhase || name.role == trace::Role::kInstant;
        Record record{.call = &call,
                      .sort = is_marker ? Sort::kMarker : Sort::kFunction,
                      .category = is_marker                             ? kMarkerCategory
                                  : name.kind == trace::Kind::kFunction ? kFunctionCategory
                                                                        : trace::kind_name(name.kind),
                      .name = name.text,
                      .pid = static_cast<uint64_t>(trace_.processes[track.process].pid),
                      .tid = static_cast<uint64_t>(track.tid),
                      .id = ++last_id_,
                      .start = boot_time(trace_.files[track.file], call.start),
                      .end = boot_time(trace_.files[track.file], call.end)};
        if (track.type != trace::Track::Type::kThread || name.kind == trace::Kind::kGpu)
            add_values(name, track, record);
        return record;
    }

private:
    void add_values(const trace::Name& name, const trace::TrackInfo& track, Record& record) {
        const std::vector<trace::Argument> arguments = trace::read_arguments(record.call->arguments);
        if (const std::optional<uint64_t> launch = number(arguments, trace::kCorrelationKey);
            launch && name.kind == trace::Kind::kGpu)
            record.id = (track.process + 1) * kIdsPerProcess + *launch;
        if (track.type == trace::Track::Type::kThread) {
            record.sort = Sort::kInterface;
            record.category = interface_of(name);
            return;
        }
        record.tid = number(arguments, trace::kThreadKey).value_or(track.tid);
        if (track.type != trace::Track::Type::kQueue) return;
        record.stream = streams_.try_emplace({track.process, track.name}, streams_.size() + 1).first->second;
        record.queue = number(arguments, trace::kHardwareQueueKey).value_or(record.stream);
        auto has = [&](std::string_view key) { return trace::find_argument(arguments, key) != nullptr; };
        if (has(trace::kGlobalKey) || has(trace::kGridKey)) {
            record.sort = Sort::kKernel;
            record.category = kKernelCategory;
            record.kernel = kernel_of(arguments);
        } else if (has(trace::kDirectionKey)) {
            record.sort = Sort::kCopy;
            record.category = kCopyCategory;
            describe_copy(arguments, record);
        }
    }

    const trace::Trace& trace_;
    std::map<std::pair<trace::ProcessId, std::string_view>, size_t> streams_;
    uint64_t last_id_ = 0;
};

}  // namespace

uint64_t boot_time(const trace::TraceFile& file, trace::Nanos time) {
    return static_cast<uint64_t>(file.recording.boottime_start) - file.start + time;
}

Exported for_each_record(const analysis::Selection& selection, const ExportOptions& options,
                         const std::function<void(const Record&)>& visit) {
    Exported exported;
    Describer describer(selection.trace());
    uint64_t left_out = 0;
    analysis::CallStream stream(selection, "Exporting");
    while (const analysis::Call* call = stream.next()) {
        const trace::Name& name = selection.trace().names[call->name];
        if (name.role != trace::Role::kCall && name.role != trace::Role::kInstant) {
            left_out += name.kind == trace::Kind::kGpu ? 0 : 1;  // the id stands for a launch's flow
        } else if (call->begins && call->depth < options.levels.value_or(UINT32_MAX)) {
            visit(describer.describe(*call));
            exported.calls++;
        }
    }
    if (left_out > 0) {
        exported.remarks.push_back(
            fmt::format("left out {} of counters, flows and annotations, which these files lack",
                        format_count(left_out, "value")));
    }
    return exported;
}

}  // namespace luge::formats::rocprof
