// Turns the events of an XRay log into a trace, with names from the program that wrote it.
#include <fcntl.h>

#include <deque>
#include <unordered_map>

#include "binary/function_names.h"
#include "binary/sled_map.h"
#include "formats/importers.h"
#include "formats/xray/log_reader.h"
#include "support/error.h"
#include "support/units.h"

namespace luge::formats {
namespace {

namespace fs = std::filesystem;
using xray::Event;

// From LLVM 20 on, the top bits of a function's id number its object: 0 for the program, and then its
// libraries.
constexpr uint32_t kFunctionBits = 24;

class Program {
public:
    explicit Program(const fs::path& path) : file(path), names_(file) {
        for (const binary::Sled& sled : binary::read_sled_map(file))
            if (addresses_.empty() || addresses_.back() != sled.function) addresses_.push_back(sled.function);
        if (file.find_section("xray_instr_map") == nullptr)
            throw Error("{} has no XRay map: give --binary the program that wrote the log", path.string());
    }

    std::optional<trace::Name> function(trace::ModuleId module, uint32_t id) const {
        if (id == 0 || id > addresses_.size()) return std::nullopt;
        trace::Name name{.module = module, .address = addresses_[id - 1]};
        const std::string symbol(names_.symbol_at(name.address));
        name.text = binary::demangle(symbol);
        if (name.text != symbol) name.symbol = symbol;
        if (const std::optional<binary::SourceLocation> source = names_.source_at(name.address)) {
            name.file = source->file;
            name.line = source->line;
        }
        return name;
    }

    const binary::ElfFile file;

private:
    const binary::FunctionNames names_;
    std::vector<uint64_t> addresses_;  // the first has the id 1
};

class Importer {
public:
    Importer(const ImportOptions& options, TraceBuilder& builder)
        : builder_(builder),
          program_name_(options.binaries.empty() ? options.source.string() : options.binaries.front()) {
        std::vector<std::string> paths = options.binaries;
        const std::string own_map = options.source.string() + std::string(xray::kElfMapSuffix);
        if (paths.empty() && fs::exists(own_map)) paths.push_back(own_map);
        for (const fs::path path : paths) {
            const Program& program = objects_.emplace_back(path);
            builder.add_module({.id = static_cast<trace::ModuleId>(objects_.size() - 1),
                                .name = path.filename(),
                                .path = fs::absolute(path),
                                .build_id = program.file.build_id()});
        }
    }

    void add(const Event& event) {
        const trace::TrackId track = track_of(event);
        if (event.sort == Event::Sort::kExit)
            return builder_.exit(track, function(event.function), event.ticks,
                                 TraceBuilder::EarlyExit::kUnwinds);
        std::vector<trace::Argument> arguments;
        if (event.sort == Event::Sort::kEntry) {
            if (event.argument) arguments.push_back({"arg1", *event.argument});
            return builder_.enter(track, function(event.function), event.ticks, arguments);
        }
        if (event.sort == Event::Sort::kTyped) arguments.push_back({"type", uint64_t{event.type}});
        arguments.push_back({std::string(trace::kDataKey), trace::Blob{std::string(event.data)},
                             event.data_size > event.data.size() ? event.data_size : 0});
        builder_.enter(track, event_name(event), event.ticks, arguments);
    }

    void finish() {
        for (const auto& [object, functions] : unnamed_) {
            const std::string count = format_count(functions, "function");
            if (object < objects_.size())
                builder_.note_flaw(fmt::format(
                    "{} lacks {} of the log, so it may not be the {} that wrote it",
                    objects_[object].file.path().string(), count, object == 0 ? "program" : "library"));
            else if (object == 0)
                builder_.note_flaw(
                    fmt::format("the log has only numbers for its {}; --binary PROGRAM gives names", count));
            else
                builder_.note_flaw(
                    fmt::format("the log has only numbers for {} of XRay's library {}; repeat --binary for "
                                "each library, after the program",
                                count, object));
        }
    }

private:
    trace::TrackId track_of(const Event& event) {
        auto [track, is_new] = tracks_.try_emplace(uint64_t{event.pid} << 32 | event.tid);
        if (!is_new) return track->second;
        auto [process, is_first] = processes_.try_emplace(event.pid);
        if (is_first) process->second = builder_.add_process(static_cast<int>(event.pid), program_name_);
        return track->second = builder_.add_track(process->second, static_cast<int>(event.tid));
    }

    trace::NameId function(uint32_t id) {
        auto [known, is_new] = functions_.try_emplace(id);
        if (!is_new) return known->second;
        const uint32_t object = id >> kFunctionBits;
        const uint32_t number = id % (1U << kFunctionBits);
        std::optional<trace::Name> name =
            object < objects_.size() ? objects_[object].function(object, number) : std::nullopt;
        if (!name) {
            unnamed_[object]++;
            name = {.text = object == 0 ? fmt::format("#{}", number)
                                        : fmt::format("#{} of library {}", number, object)};
        }
        return known->second = builder_.add_name(*name);
    }

    trace::NameId event_name(const Event& event) {
        auto [known, is_new] = events_.try_emplace({event.sort, event.type});
        if (!is_new) return known->second;
        const bool is_typed = event.sort == Event::Sort::kTyped;
        return known->second = builder_.add_name(
                   {.kind = is_typed ? trace::Kind::kTyped : trace::Kind::kCustom,
                    .text = is_typed ? fmt::format("{} {}", trace::kXRayTypedEvent, event.type)
                                     : std::string(trace::kXRayCustomEvent),
                    .role = trace::Role::kInstant,
                    .group = std::string(trace::kXRayGroup)});
    }

    TraceBuilder& builder_;
    const std::string program_name_;
    std::deque<Program> objects_;
    std::unordered_map<uint32_t, trace::ProcessId> processes_;
    std::unordered_map<uint64_t, trace::TrackId> tracks_;
    std::unordered_map<uint32_t, trace::NameId> functions_;
    std::map<std::pair<Event::Sort, uint32_t>, trace::NameId> events_;
    std::map<uint32_t, uint64_t> unnamed_;  // how many functions, by object
};

// There is no magic number, so the version and the mode must do.
bool is_known(const xray::Header& header) {
    const uint16_t newest =
        header.mode == xray::Mode::kBasic ? xray::kBasicVersion : xray::kFlightRecorderVersion;
    return header.mode <= xray::Mode::kFlightRecorder && header.version >= 1 && header.version <= newest;
}

}  // namespace

bool read_xray(const ImportOptions& options, TraceBuilder& builder) {
    const File file = File::open(options.source, O_RDONLY);
    xray::Header header;
    const size_t header_bytes = file.read_at(0, {reinterpret_cast<char*>(&header), sizeof header});
    if (!is_known(header)) return false;
    Importer importer(options, builder);
    if (header_bytes < sizeof header) {
        builder.note_loss(header_bytes == 0 ? "the file is empty" : "the log is cut within its header");
        return true;
    }

    const auto read =
        header.mode == xray::Mode::kBasic ? xray::read_basic_log : xray::read_flight_recorder_log;
    uint64_t first_tick = UINT64_MAX;
    bool has_events = false;
    const xray::Faults faults = read(file, header, [&](const Event& event) {
        first_tick = std::min(first_tick, event.ticks);
        has_events = true;
    });
    if (!has_events && faults.damaged_regions > 0) return false;
    builder.set_clock(first_tick, header.ticks_per_second);
    read(file, header, [&](const Event& event) { importer.add(event); });
    importer.finish();
    if (faults.is_cut) builder.note_loss("the log is cut short");
    if (faults.damaged_regions > 0) {
        builder.note_loss(
            fmt::format("the log has broken records in {}", format_count(faults.damaged_regions, "place")));
    }
    return true;
}

}  // namespace luge::formats
