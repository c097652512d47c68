// rocprofv3's CSV files, with the columns of ROCm 7. Functions have a domain that rocprofv3 lacks.
#include <fmt/compile.h>

#include "formats/rocprof/domain.h"
#include "formats/rocprof/records.h"
#include "formats/staging.h"
#include "support/private_files.h"

namespace luge::formats {
namespace {

namespace fs = std::filesystem;
using rocprof::Domain;
using rocprof::Group;
using rocprof::Record;

constexpr const char* kDomainFile = "domain_stats.csv";
constexpr std::string_view kCallHeads =
    R"("Domain","Function","Process_Id","Thread_Id","Correlation_Id","Start_Timestamp","End_Timestamp")";
constexpr std::string_view kKernelHeads =
    R"("Kind","Agent_Id","Queue_Id","Stream_Id","Thread_Id","Dispatch_Id","Kernel_Id","Kernel_Name",)"
    R"("Correlation_Id","Start_Timestamp","End_Timestamp","LDS_Block_Size","Scratch_Size","VGPR_Count",)"
    R"("Accum_VGPR_Count","SGPR_Count","Workgroup_Size_X","Workgroup_Size_Y","Workgroup_Size_Z",)"
    R"("Grid_Size_X","Grid_Size_Y","Grid_Size_Z")";
constexpr std::string_view kCopyHeads =
    R"("Kind","Direction","Stream_Id","Source_Agent_Id","Destination_Agent_Id","Correlation_Id",)"
    R"("Start_Timestamp","End_Timestamp")";

class Files {
public:
    Files(const trace::Trace& trace, const fs::path& folder)
        : domains{Domain(folder, "FUNCTION", "function", kCallHeads),
                  Domain(folder, "MARKER_API", "marker_api", kCallHeads),
                  Domain(folder, "HIP_API", "hip_api", kCallHeads),
                  Domain(folder, rocprof::kKernelCategory, "kernel", kKernelHeads),
                  Domain(folder, rocprof::kCopyCategory, "memory_copy", kCopyHeads)},
          function_of_name_(trace.names.size()) {}

    void add(const Record& record) {
        Domain& domain = domains[static_cast<size_t>(record.sort)];
        Group& group = group_of(record, domain);
        const rocprof::Kernel& kernel = record.kernel;
        line_.clear();
        if (record.sort == Record::Sort::kKernel) {
            fmt::format_to(
                fmt::appender(line_), "\"{}\",\"Agent {}\",{},{},{},{},{},{},{},{},{},{},{},{},{},{},{},{}\n",
                record.category, kernel.agent, record.queue, record.stream, record.tid,
                domain.all().records() + 1, group.number, group.field, record.id, record.start, record.end,
                kernel.shared_bytes, kernel.private_bytes, kernel.registers, kernel.accumulation_registers,
                kernel.scalar_registers, fmt::join(kernel.group_size, ","), fmt::join(kernel.items, ","));
        } else if (record.sort == Record::Sort::kCopy) {
            fmt::format_to(fmt::appender(line_), "\"{}\",{},{},\"Agent {}\",\"Agent {}\",{},{},{}\n",
                           record.category, group.field, record.stream, record.copy.from_agent,
                           record.copy.to_agent, record.id, record.start, record.end);
        } else {
            fmt::format_to(fmt::appender(line_), FMT_COMPILE("\"{}\",{},{},{},{},{},{}\n"), record.category,
                           group.field, record.pid, record.tid, record.id, record.start, record.end);
        }
        domain.add(group, record.end - record.start, {line_.data(), line_.size()});
    }

    std::array<Domain, 5> domains;  // by Record::Sort

private:
    Group& group_of(const Record& record, Domain& domain) {
        if (record.sort != Record::Sort::kFunction) return domain.group(record.name);
        Group*& group = function_of_name_[record.call->name];
        if (group == nullptr) group = &domain.group(record.name);
        return *group;
    }

    std::vector<Group*> function_of_name_;
    fmt::memory_buffer line_;
};

}  // namespace

Exported write_rocprof(const analysis::Selection& selection, const ExportOptions& options,
                       const std::string& path) {
    auto path_of = [&](std::string_view file) { return fmt::format("{}_{}", path, file); };
    make_folders_for(path);
    const Staging staging(path_of(kDomainFile));
    Files written(selection.trace(), staging.folder());
    Exported exported =
        rocprof::for_each_record(selection, options, [&](const Record& record) { written.add(record); });
    exported.path = path_of("*.csv");

    std::vector<std::string> files = {kDomainFile};
    std::vector<const Group*> totals;
    for (Domain& domain : written.domains) {
        domain.finish();
        files.insert(files.end(), {domain.trace_file, domain.statistics_file});
        if (domain.all().records() > 0) totals.push_back(&domain.all());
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
    return exported;
}

}  // namespace luge::formats
