// rocprofv3's CSV files. Every call, phase and mark is a record of its marker domain.
#include <fmt/compile.h>

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "formats/exporters.h"
#include "formats/staging.h"
#include "formats/statistics_csv.h"
#include "formats/values.h"
#include "support/text.h"
#include "support/units.h"

namespace luge::formats {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTraceFile = "marker_api_trace.csv";
constexpr const char* kStatisticsFile = "marker_api_stats.csv";
constexpr const char* kDomainFile = "domain_stats.csv";

// The records of one name or of one domain.
class Group {
public:
    explicit Group(std::string_view text) : name(text), field(csv_string(text)) {}

    void add(uint64_t duration) {
        tally_.add(duration);
        if (++row_.calls % kMostInTally == 0) row_.durations.add(std::exchange(tally_, {}));
    }

    analysis::NameStatistics statistics() const {
        analysis::NameStatistics row = row_;
        row.durations.add(tally_);
        row.summed_ns = row.durations.sum();
        row.calls_in_sum = row.calls;
        return row;
    }

    const std::string_view name;
    const std::string field;

private:
    static constexpr uint64_t kMostInTally = 1U << 31;

    analysis::Tally tally_;
    analysis::NameStatistics row_;
};

void write_statistics(const std::deque<Group>& groups, const fs::path& path) {
    std::vector<std::pair<std::string_view, analysis::NameStatistics>> rows;
    double all_ns = 0;
    for (const Group& group : groups)
        all_ns += static_cast<double>(rows.emplace_back(group.name, group.statistics()).second.summed_ns);
    std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.second.summed_ns; });
    Output output(path);
    output.print("{}\n", kRocprofHeads);
    for (const auto& [name, row] : rows) output.print("{}\n", rocprof_fields(name, row, all_ns));
    output.flush();
}

// A range belongs to the thread that started it.
int64_t thread_of(const trace::TrackInfo& track, const analysis::Call& call) {
    if (track.type != trace::Track::Type::kRanges) return track.tid;
    for (const trace::Argument& argument : trace::read_arguments(call.arguments)) {
        const double tid = trace::value_number(argument.value);
        if (argument.key == trace::kThreadKey && tid >= 0 && tid <= INT32_MAX)
            return static_cast<int64_t>(tid);
    }
    return track.tid;
}

class MarkerDomain {
public:
    MarkerDomain(const trace::Trace& trace, const fs::path& folder)
        : trace_(trace), folder_(folder), output_(folder / kTraceFile), group_of_name_(trace.names.size()) {
        domain_.emplace_back("MARKER_API");
        output_.write(
            R"("Domain","Function","Process_Id","Thread_Id","Correlation_Id","Start_Timestamp","End_Timestamp")"
            "\n");
    }

    void add(const analysis::Call& call) {
        Group& group = group_of(call.name);
        group.add(call.end - call.start);
        domain_[0].add(call.end - call.start);
        const trace::TrackInfo& track = trace_.tracks[call.track];
        const trace::TraceFile& file = trace_.files[track.file];
        const uint64_t origin = static_cast<uint64_t>(file.recording.boottime_start) - file.start;
        line_.clear();
        fmt::format_to(fmt::appender(line_), FMT_COMPILE("\"MARKER_CORE_API\",{},{},{},{},{},{}\n"),
                       group.field, trace_.processes[track.process].pid, thread_of(track, call), ++records_,
                       origin + call.start, origin + call.end);
        output_.write({line_.data(), line_.size()});
    }

    // Returns the number of records.
    uint64_t finish() {
        output_.flush();
        if (records_ == 0) return 0;
        write_statistics(groups_, folder_ / kStatisticsFile);
        write_statistics(domain_, folder_ / kDomainFile);
        return records_;
    }

private:
    Group& group_of(trace::NameId name) {
        if (group_of_name_[name] == nullptr) {
            Group*& group = group_of_text_[trace_.names[name].text];
            if (group == nullptr) group = &groups_.emplace_back(trace_.names[name].text);
            group_of_name_[name] = group;
        }
        return *group_of_name_[name];
    }

    const trace::Trace& trace_;
    const fs::path folder_;
    Output output_;
    std::deque<Group> groups_;
    std::deque<Group> domain_;
    std::vector<Group*> group_of_name_;
    std::unordered_map<std::string_view, Group*> group_of_text_;
    uint64_t records_ = 0;
    fmt::memory_buffer line_;
};

}  // namespace

Exported write_rocprof(const analysis::Selection& selection, const ExportOptions& options,
                       const std::string& path) {
    auto path_of = [&](std::string_view file) { return fmt::format("{}_{}", path, file); };
    std::error_code ignored;  // making the files says what is wrong
    fs::create_directories(folder_of(path), ignored);
    const Staging staging(path_of(kTraceFile));
    MarkerDomain markers(selection.trace(), staging.folder());
    uint64_t left_out = 0;
    analysis::CallStream stream(selection, "Exporting");
    while (const analysis::Call* call = stream.next()) {
        const trace::Role role = selection.trace().names[call->name].role;
        if (role != trace::Role::kCall && role != trace::Role::kInstant)
            left_out++;
        else if (call->begins && call->depth < options.levels.value_or(UINT32_MAX))
            markers.add(*call);
    }

    Exported exported{.calls = markers.finish(), .path = path_of("*.csv"), .bytes = staging.bytes()};
    for (const char* file : {kTraceFile, kStatisticsFile, kDomainFile}) {
        if (exported.calls > 0)
            staging.move_out(file, path_of(file));
        else
            fs::remove(path_of(file), ignored);
    }
    if (exported.calls == 0) {
        exported.bytes = 0;
        exported.remarks.emplace_back("there are no files, as with rocprofv3 when it has no records");
    }
    if (left_out > 0) {
        exported.remarks.push_back(
            fmt::format("left out {} of counters, flows and annotations, which these files lack",
                        format_count(left_out, "value")));
    }
    return exported;
}

}  // namespace luge::formats
