// rocprofv3's CSV files. Kernels, copies and the calls of a GPU's interface have domains of their own, and
// every other call, phase and mark is a record of the marker domain.
#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "formats/exporters.h"
#include "formats/rocprof/domain.h"
#include "formats/staging.h"
#include "formats/values.h"
#include "support/private_files.h"
#include "support/units.h"
#include "trace/device.h"

namespace luge::formats {
namespace {

namespace fs = std::filesystem;
using analysis::Call;
using rocprof::Domain;
using rocprof::Group;
using Arguments = std::span<const trace::Argument>;
using Shape = std::array<uint64_t, 3>;

constexpr const char* kDomainFile = "domain_stats.csv";
constexpr std::string_view kCallHeads =
    R"("Domain","Function","Process_Id","Thread_Id","Correlation_Id","Start_Timestamp","End_Timestamp")";
constexpr std::string_view kKernelHeads =
    R"("Kind","Agent_Id","Queue_Id","Thread_Id","Dispatch_Id","Kernel_Id","Kernel_Name","Correlation_Id",)"
    R"("Start_Timestamp","End_Timestamp","Private_Segment_Size","Group_Segment_Size","Workgroup_Size_X",)"
    R"("Workgroup_Size_Y","Workgroup_Size_Z","Grid_Size_X","Grid_Size_Y","Grid_Size_Z")";
constexpr std::string_view kCopyHeads =
    R"("Kind","Direction","Source_Agent_Id","Destination_Agent_Id","Correlation_Id","Start_Timestamp",)"
    R"("End_Timestamp")";

// Launches are numbered within their process. Each process gets this many ids, after those of other calls.
constexpr uint64_t kIdsPerProcess = 10'000'000'000;
constexpr uint64_t kHostAgent = 0;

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
    return name.text.starts_with("__hip") ? "HIP_COMPILER_API" : "HIP_RUNTIME_API";
}

class Records {
public:
    Records(const trace::Trace& trace, const fs::path& folder)
        : trace_(trace),
          markers_(folder, "MARKER_API", "marker_api", kCallHeads),
          interface_(folder, "HIP_API", "hip_api", kCallHeads),
          kernels_(folder, "KERNEL_DISPATCH", "kernel", kKernelHeads),
          copies_(folder, "MEMORY_COPY", "memory_copy", kCopyHeads),
          marker_of_name_(trace.names.size()) {}

    std::array<Domain*, 4> domains() { return {&markers_, &interface_, &kernels_, &copies_}; }

    void add(const Call& call) {
        const trace::Name& name = trace_.names[call.name];
        const trace::TrackInfo& track = trace_.tracks[call.track];
        const bool is_on_thread = track.type == trace::Track::Type::kThread;
        if (is_on_thread && name.kind != trace::Kind::kGpu) return add_marker(call, track.tid, ++last_id_);

        const std::vector<trace::Argument> arguments = trace::read_arguments(call.arguments);
        const std::optional<uint64_t> launch =
            name.kind == trace::Kind::kGpu ? number(arguments, trace::kCorrelationKey) : std::nullopt;
        const uint64_t id = launch ? (track.process + 1) * kIdsPerProcess + *launch : ++last_id_;
        if (is_on_thread)
            return add_call(interface_, interface_.group(name.text), interface_of(name), call, track.tid, id);
        // A range or an operation belongs to the thread that started it.
        const uint64_t tid = number(arguments, trace::kThreadKey).value_or(track.tid);
        auto has = [&](std::string_view key) {
            return track.type == trace::Track::Type::kQueue &&
                   trace::find_argument(arguments, key) != nullptr;
        };
        if (has(trace::kGlobalKey) || has(trace::kGridKey)) return add_kernel(call, arguments, tid, id);
        if (has(trace::kDirectionKey)) return add_copy(call, arguments, id);
        add_marker(call, tid, id);
    }

private:
    uint64_t stamp(const Call& call, trace::Nanos time) const {
        const trace::TraceFile& file = trace_.files[trace_.tracks[call.track].file];
        return static_cast<uint64_t>(file.recording.boottime_start) - file.start + time;
    }

    void add_marker(const Call& call, uint64_t tid, uint64_t id) {
        Group*& group = marker_of_name_[call.name];
        if (group == nullptr) group = &markers_.group(trace_.names[call.name].text);
        add_call(markers_, *group, "MARKER_CORE_API", call, tid, id);
    }

    void add_call(Domain& domain, Group& group, std::string_view sort, const Call& call, uint64_t tid,
                  uint64_t id) {
        line_.clear();
        fmt::format_to(fmt::appender(line_), FMT_COMPILE("\"{}\",{},{},{},{},{},{}\n"), sort, group.field,
                       trace_.processes[trace_.tracks[call.track].process].pid, tid, id,
                       stamp(call, call.start), stamp(call, call.end));
        domain.add(group, call.end - call.start, {line_.data(), line_.size()});
    }

    void add_kernel(const Call& call, Arguments arguments, uint64_t tid, uint64_t id) {
        // rocprofv3's grid counts work-items, and CUDA's counts blocks.
        const bool has_blocks = trace::find_argument(arguments, trace::kGridKey) != nullptr;
        const Shape group_size = shape(arguments, has_blocks ? trace::kBlockKey : trace::kLocalKey);
        Shape items = shape(arguments, has_blocks ? trace::kGridKey : trace::kGlobalKey);
        if (has_blocks) std::ranges::transform(items, group_size, items.begin(), std::multiplies());
        const trace::TrackInfo& track = trace_.tracks[call.track];
        const size_t queue =
            queues_.try_emplace({track.process, track.name}, queues_.size() + 1).first->second;
        Group& group = kernels_.group(trace_.names[call.name].text);
        kernels_.add(group, call.end - call.start,
                     fmt::format("\"KERNEL_DISPATCH\",{},{},{},{},{},{},{},{},{},{},{},{},{}\n",
                                 agent(arguments), queue, tid, kernels_.all().records() + 1, group.number,
                                 group.field, id, stamp(call, call.start), stamp(call, call.end),
                                 number(arguments, trace::kPrivateBytesKey).value_or(0),
                                 number(arguments, trace::kSharedBytesKey).value_or(0),
                                 fmt::join(group_size, ","), fmt::join(items, ",")));
    }

    void add_copy(const Call& call, Arguments arguments, uint64_t id) {
        const std::string direction = text(arguments, trace::kDirectionKey);
        const bool from_host = direction.starts_with("host");
        const bool to_host = direction.ends_with("host");
        Group& group = copies_.group(direction == "unknown"
                                         ? "MEMORY_COPY_NONE"
                                         : fmt::format("MEMORY_COPY_{}_TO_{}", from_host ? "HOST" : "DEVICE",
                                                       to_host ? "HOST" : "DEVICE"));
        copies_.add(group, call.end - call.start,
                    fmt::format("\"MEMORY_COPY\",{},{},{},{},{},{}\n", group.field,
                                from_host ? kHostAgent : agent(arguments, trace::kFromDeviceKey),
                                to_host ? kHostAgent : agent(arguments, trace::kToDeviceKey), id,
                                stamp(call, call.start), stamp(call, call.end)));
    }

    const trace::Trace& trace_;
    Domain markers_;
    Domain interface_;
    Domain kernels_;
    Domain copies_;
    std::vector<Group*> marker_of_name_;
    std::map<std::pair<trace::ProcessId, std::string_view>, size_t> queues_;
    uint64_t last_id_ = 0;
    fmt::memory_buffer line_;
};

}  // namespace

Exported write_rocprof(const analysis::Selection& selection, const ExportOptions& options,
                       const std::string& path) {
    auto path_of = [&](std::string_view file) { return fmt::format("{}_{}", path, file); };
    make_folders_for(path);
    const Staging staging(path_of("marker_api_trace.csv"));
    Records records(selection.trace(), staging.folder());
    uint64_t left_out = 0;
    analysis::CallStream stream(selection, "Exporting");
    while (const Call* call = stream.next()) {
        const trace::Name& name = selection.trace().names[call->name];
        if (name.role != trace::Role::kCall && name.role != trace::Role::kInstant)
            left_out += name.kind == trace::Kind::kGpu ? 0 : 1;  // Correlation_Id stands for a launch's flow
        else if (call->begins && call->depth < options.levels.value_or(UINT32_MAX))
            records.add(*call);
    }

    Exported exported{.path = path_of("*.csv")};
    std::vector<std::string> files = {kDomainFile};
    std::vector<const Group*> totals;
    for (Domain* domain : records.domains()) {
        domain->finish();
        files.insert(files.end(), {domain->trace_file, domain->statistics_file});
        exported.calls += domain->all().records();
        if (domain->all().records() > 0) totals.push_back(&domain->all());
    }
    if (totals.empty())
        exported.remarks.emplace_back("there are no files, as with rocprofv3 when it has no records");
    else
        rocprof::write_statistics(totals, staging.folder() / kDomainFile);
    exported.bytes = staging.bytes();
    std::error_code ignored;
    for (const std::string& file : files) {
        if (fs::exists(staging.folder() / file))
            staging.move_out(file, path_of(file));
        else
            fs::remove(path_of(file), ignored);
    }
    if (left_out > 0) {
        exported.remarks.push_back(
            fmt::format("left out {} of counters, flows and annotations, which these files lack",
                        format_count(left_out, "value")));
    }
    return exported;
}

}  // namespace luge::formats
