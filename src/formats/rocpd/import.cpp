// Reads rocpd databases. Regions and marks go on their threads, and kernels and copies on a track for each
// stream, with the names and values that docs/gpu.md gives them.
#include <algorithm>
#include <charconv>

#include "formats/importers.h"
#include "formats/rocpd/queries.h"
#include "formats/rocpd/source.h"
#include "formats/rocprof/records.h"
#include "support/ascii.h"
#include "support/units.h"
#include "trace/device.h"

namespace luge::formats {
namespace {

using rocpd::Rows;
using rocpd::Source;
using trace::Kind;
using trace::NameId;
using trace::TrackId;
using Arguments = std::vector<trace::Argument>;
using Type = trace::Track::Type;

void add(Arguments& arguments, std::string_view key, trace::Value value) {
    arguments.push_back({std::string(key), std::move(value)});
}

// rocpd has every value as text.
trace::Value value_of(const std::string& type, const std::string& text) {
    auto reads = [&](auto& number, size_t skipped, auto... base) {
        const auto [end, error] =
            std::from_chars(text.data() + skipped, text.data() + text.size(), number, base...);
        return error == std::errc() && end == text.data() + text.size();
    };
    if (type.find("char") != std::string::npos) return text;
    if (int64_t number = 0; reads(number, 0)) return number;
    if (uint64_t number = 0; reads(number, 0)) return number;
    if (uint64_t number = 0; text.starts_with("0x") && reads(number, 2, 16)) return trace::Address{number};
    if (double number = 0; (type == "double" || type == "float") && reads(number, 0)) return number;
    return text;
}

// rocprofv3's categories are such as `HIP_RUNTIME_API_EXT`, and those of rocprofiler-systems `rocm_hip_api`.
std::pair<Kind, std::string> kind_and_group(const std::string& category) {
    const std::string lower = lower_case(category.starts_with("rocm_") ? category.substr(5) : category);
    const std::string first = lower.substr(0, lower.find('_'));
    if (first == "marker") return {Kind::kPhase, "roctx"};
    if (lower.find("_api") != std::string::npos) return {Kind::kGpu, first};
    if (lower == rocprof::kFunctionCategory) return {Kind::kFunction, ""};
    for (const Kind kind :
         {Kind::kLibrary, Kind::kMpi, Kind::kOpenmp, Kind::kPython, Kind::kGpu, Kind::kLuge})
        if (lower == trace::kind_name(kind)) return {kind, ""};
    return {Kind::kPhase, lower};
}

class Names {
public:
    explicit Names(TraceBuilder& builder) : builder_(builder) {}

    NameId of(const trace::Name& name) {
        const auto [known, is_new] = ids_.try_emplace({name.kind, name.role, name.group, name.text});
        if (is_new) known->second = builder_.add_name(name);
        return known->second;
    }

private:
    TraceBuilder& builder_;
    std::map<std::tuple<Kind, trace::Role, std::string, std::string>, NameId> ids_;
};

class Run {
public:
    // `origin` is the source's time at the start of the trace. Flows are numbered on from `flows`.
    Run(const Source& source, int64_t origin, TraceBuilder& builder, Names& names, uint64_t& flows)
        : source_(source), origin_(origin), builder_(builder), names_(names), flows_(flows) {}

    void read() {
        read_processes();
        for (Rows rows = source_.ask(rocpd::kLaunches); rows.next();)
            launches_[{rows.number(0), rows.number(1)}] = 0;
        read_regions();
        read_operations();
        for (Rows rows = source_.ask(rocpd::kUnread); rows.next();)
            if (rows.number(0) > 0)
                builder_.note_flaw(
                    fmt::format("left out {} of {}", format_count(rows.number(0), "record"), rows.text(1)));
    }

private:
    struct Open {
        NameId name;
        uint64_t end;
    };
    struct Lane {
        TrackId track;
        uint64_t busy_until = 0;
    };

    uint64_t time(int64_t stamp) const {
        return static_cast<uint64_t>(std::max(stamp, origin_)) - static_cast<uint64_t>(origin_);
    }

    void read_processes() {
        for (Rows rows = source_.ask(rocpd::kProcesses); rows.next();) {
            trace::Process process{.pid = static_cast<int>(rows.number(1)),
                                   .parent_pid = static_cast<int>(rows.number(2))};
            const std::string command = rows.text(3);
            for (size_t from = 0, end = 0; from < command.size(); from = end + 1)
                process.command.push_back(
                    command.substr(from, (end = std::min(command.find(' ', from), command.size())) - from));
            if (rows.maybe(4) && rows.maybe(5)) {
                process.rank = static_cast<int>(rows.number(4));
                process.ranks = static_cast<int>(rows.number(5));
            }
            processes_[rows.number(0)] = builder_.add_described(process);
        }
    }

    trace::ProcessId process(int64_t id) {
        const auto [known, is_new] = processes_.try_emplace(id);
        if (is_new) known->second = builder_.add_process(static_cast<int>(id), "");
        return known->second;
    }

    // What overlaps goes on a further track of the same name.
    TrackId free_lane(int64_t process_id, Type type, const std::string& name, uint64_t start, uint64_t end) {
        std::vector<Lane>& lanes = lanes_[{process_id, name}];
        auto free = std::ranges::find_if(lanes, [&](const Lane& lane) { return lane.busy_until <= start; });
        if (free == lanes.end())
            free = lanes.insert(free, {builder_.add_described(trace::Track{
                                          .process = process(process_id), .type = type, .name = name})});
        free->busy_until = end;
        return free->track;
    }

    void add_flow_point(TrackId track, uint64_t flow, const char* step, uint64_t moment) {
        Arguments point;
        add(point, trace::kFlowIdKey, flow);
        add(point, trace::kFlowStepKey, step);
        builder_.enter(
            track,
            names_.of(
                {.kind = Kind::kGpu, .text = std::string(trace::kLaunchName), .role = trace::Role::kFlow}),
            moment, point);
    }

    // `open` is in order of falling ends.
    void close_until(TrackId track, std::vector<Open>& open, uint64_t moment) {
        for (; !open.empty() && open.back().end <= moment; open.pop_back())
            builder_.exit(track, open.back().name, open.back().end, TraceBuilder::EarlyExit::kOverlaps);
    }

    void read_regions() {
        using enum rocpd::RegionColumn;
        std::map<std::pair<int64_t, int64_t>, std::pair<TrackId, std::vector<Open>>> threads;
        Rows rows = source_.ask(rocpd::kRegions);
        for (bool has_row = rows.next(); has_row;) {
            const int64_t owner = rows.number(kProcess);
            const int64_t tid = rows.number(kThread);
            const auto [thread, is_new] = threads.try_emplace({owner, tid});
            auto& [track, open] = thread->second;
            if (is_new)
                track = builder_.add_track(process(owner), static_cast<int>(tid), rows.text(kThreadName));
            const bool is_mark = rows.number(kIsMark) != 0;
            const bool is_range = rows.number(kIsRange) != 0;
            const uint64_t start = time(rows.number(kStart));
            const uint64_t end = std::max(start, time(rows.number(kEnd)));
            auto [kind, group] = kind_and_group(rows.text(kCategory));
            if (rows.maybe(kModule)) group = rows.text(kModule);
            const NameId name = names_.of({.kind = kind,
                                           .text = rows.text(kName),
                                           .role = is_mark ? trace::Role::kInstant : trace::Role::kCall,
                                           .group = group});
            const int64_t correlation = rows.number(kCorrelation);

            Arguments arguments;
            for (const int64_t row = rows.number(kRow); has_row && rows.number(kRow) == row;
                 has_row = rows.next()) {
                const std::string key = rows.text(kKey);
                if (!key.empty() && key != trace::kCorrelationKey && !(is_range && key == trace::kThreadKey))
                    add(arguments, key, value_of(rows.text(kType), rows.text(kValue)));
            }
            if (is_range) {
                add(arguments, trace::kThreadKey, tid);
                const TrackId lane = free_lane(owner, Type::kRanges, "ranges", start, end);
                builder_.enter(lane, name, start, arguments);
                builder_.exit(lane, name, end, TraceBuilder::EarlyExit::kOverlaps);
                continue;
            }
            const auto launch = kind == Kind::kGpu ? launches_.find({owner, correlation}) : launches_.end();
            if (launch != launches_.end()) add(arguments, trace::kCorrelationKey, correlation);
            close_until(track, open, start);
            builder_.enter(track, name, start, arguments);
            if (launch != launches_.end() && launch->second == 0)
                add_flow_point(track, launch->second = ++flows_, "start", start);
            if (!is_mark)
                open.insert(std::ranges::upper_bound(open, end, std::greater(), &Open::end), {name, end});
        }
        for (auto& [id, thread] : threads) close_until(thread.first, thread.second, UINT64_MAX);
    }

    static trace::Name describe_kernel(const Rows& rows, Arguments& arguments) {
        using enum rocpd::OperationColumn;
        add(arguments, trace::kGlobalKey, rows.text(kGrid));
        add(arguments, trace::kLocalKey, rows.text(kGroup));
        for (const auto& [key, column] : {std::pair(trace::kSharedBytesKey, kSharedBytes),
                                          {trace::kPrivateBytesKey, kPrivateBytes},
                                          {trace::kRegistersKey, kRegisters},
                                          {trace::kAccumulationRegistersKey, kAccumulationRegisters},
                                          {trace::kScalarRegistersKey, kScalarRegisters},
                                          {trace::kHardwareQueueKey, kQueue}})
            add(arguments, key, rows.number(column));
        const std::string text = rows.text(kOperation);
        const std::string symbol = rows.text(kSymbol);
        return {.text = text.empty() ? "kernel" : text, .symbol = symbol != text ? symbol : ""};
    }

    static trace::Name describe_copy(const Rows& rows, Arguments& arguments) {
        using enum rocpd::OperationColumn;
        constexpr std::string_view kPrefix = "memory_copy_";
        std::string direction = lower_case(rows.text(kOperation));
        const bool is_known = direction.starts_with(kPrefix) && direction.find("_to_") != std::string::npos;
        direction = is_known ? direction.substr(kPrefix.size()) : "unknown";
        std::ranges::replace(direction, '_', ' ');
        add(arguments, trace::kDirectionKey, direction);
        add(arguments, trace::kBytesKey, rows.number(kBytes));
        if (rows.maybe(kFromDevice) && rows.maybe(kToDevice) &&
            rows.number(kFromDevice) != rows.number(kToDevice)) {
            add(arguments, trace::kFromDeviceKey, rows.number(kFromDevice));
            add(arguments, trace::kToDeviceKey, rows.number(kToDevice));
        }
        return {.text = is_known ? "copy " + direction : "copy"};
    }

    void read_operations() {
        using enum rocpd::OperationColumn;
        for (Rows rows = source_.ask(rocpd::kOperations); rows.next();) {
            Arguments arguments;
            trace::Name described =
                rows.maybe(kBytes) ? describe_copy(rows, arguments) : describe_kernel(rows, arguments);
            described.kind = Kind::kGpu;
            // Luge's own exports name the interface, and have whole names for streams.
            const std::string module = rows.text(kInterface);
            described.group = module.empty() ? trace::kHipGroup : module;
            const NameId name = names_.of(described);
            add(arguments, trace::kDeviceKey, rows.number(kDevice));
            add(arguments, trace::kCorrelationKey, rows.number(kLaunch));
            add(arguments, trace::kThreadKey, rows.number(kLauncher));
            const uint64_t start = time(rows.number(kBegan));
            const uint64_t end = std::max(start, time(rows.number(kEnded)));
            const TrackId lane = free_lane(
                rows.number(kOwner), Type::kQueue,
                module.empty()
                    ? fmt::format("HIP stream {} on device {}", rows.number(kStream), rows.number(kDevice))
                    : rows.text(kStreamName),
                start, end);
            builder_.enter(lane, name, start, arguments);
            // Of a graph's operations, the first has the arrow.
            if (const auto launch = launches_.extract({rows.number(kOwner), rows.number(kLaunch)});
                launch && launch.mapped() != 0)
                add_flow_point(lane, launch.mapped(), "end", start);
            builder_.exit(lane, name, end, TraceBuilder::EarlyExit::kOverlaps);
        }
    }

    const Source& source_;
    const int64_t origin_;
    TraceBuilder& builder_;
    Names& names_;
    uint64_t& flows_;
    std::map<int64_t, trace::ProcessId> processes_;
    std::map<std::pair<int64_t, std::string>, std::vector<Lane>> lanes_;
    // By process and correlation: the flow that its call has started, or 0.
    std::map<std::pair<int64_t, int64_t>, uint64_t> launches_;
};

}  // namespace

void read_rocpd(const ImportOptions& options, TraceBuilder& builder) {
    std::vector<Source> sources = rocpd::open_sources(options.source);
    for (const std::filesystem::path& path : options.more_sources)
        std::ranges::move(rocpd::open_sources(path), std::back_inserter(sources));
    // The times count from each host's boot.
    std::vector<std::string> hosts;
    std::map<std::string, int64_t> origins;
    for (const Source& source : sources) {
        Rows first = source.ask(rocpd::kHostAndFirstTime);
        first.next();
        int64_t& origin = origins.try_emplace(hosts.emplace_back(first.text(0)), INT64_MAX).first->second;
        origin = std::min(origin, first.maybe(1).value_or(INT64_MAX));
    }
    if (origins.size() > 1)
        builder.note_flaw(
            "the source does not relate the clocks of its hosts, so each starts at its first event");
    trace::Recording recording = options.recording;
    recording.host = hosts[0];
    recording.boottime_start = origins[hosts[0]] % INT64_MAX;
    builder.describe(recording);

    Names names(builder);
    uint64_t flows = 0;
    for (size_t index = 0; index < sources.size(); index++)
        Run(sources[index], origins[hosts[index]], builder, names, flows).read();
}

}  // namespace luge::formats
