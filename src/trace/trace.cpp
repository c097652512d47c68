#include "trace/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <unordered_map>

#include "support/error.h"
#include "support/name_pattern.h"
#include "support/units.h"
#include "trace/alignment.h"
#include "trace/folder.h"
#include "trace/sample_note.h"

namespace luge::trace {
namespace {

Nanos bounded(Nanos time) { return std::clamp(time, -kMaxTime, kMaxTime); }

// Static functions of different files may have one symbol. Copies of a function in a header are one function,
// and so are the variants of a constructor, whose symbols differ.
bool are_namesakes(const Name& one, const Name& other) {
    return (one.kind == Kind::kFunction || one.kind == Kind::kSample) && one.module &&
           one.module == other.module && one.symbol == other.symbol && one.address != other.address &&
           one.address != 0 && other.address != 0 && (one.file != other.file || one.file.empty());
}

// Adds files to a trace, one at a time, and translates their ids.
class Joiner {
public:
    Joiner(Trace& trace, const Trace::NameFinder& find_name) : trace_(trace), find_name_(find_name) {
        trace_.names.push_back({.id = kLostName, .text = "<lost name>"});
    }

    void add(const std::filesystem::path& path, FileIndex index) {
        file_ = trace_.files.size();
        trace_.files.push_back({.path = path,
                                .size = index.size,
                                .recording = index.recording.value_or(Recording()),
                                .channel = index.channel,
                                .window = std::move(index.window),
                                .held = index.held,
                                .finished = index.end.has_value(),
                                .end = index.end.value_or(0)});
        processes_.clear();
        tracks_.clear();
        for (uint64_t offset : index.damage) trace_.note_damage(file_, offset);
        add_names(index);
        add_processes_and_tracks(index);
        for (const StoredBlock& block : index.blocks) add_block(block);
        if (!file().heap_blocks.empty()) {
            file().process_ids.insert(processes_.begin(), processes_.end());
            file().track_ids.insert(tracks_.begin(), tracks_.end());
        }
        if (std::optional<Window>& window = file().window) {
            for (Overwritten& part : window->overwritten) part.track = track_id(part.track);
            if (window->slow_call) window->slow_call->track = track_id(window->slow_call->track);
        }
    }

    // Without samples, the time of counted calls cannot be told from their callers'.
    void add_unattributed() {
        const bool is_needed = !trace_.count_blocks.empty() || !removal_files.empty();
        if (is_needed) trace_.unattributed = add_name(unattributed_name(), nullptr);
    }

    // Gives each as much of its file's path as tells it from the others, or else its address.
    void tell_namesakes_apart() {
        for (auto& [first, ids] : namesakes_) {
            ids.insert(first);
            std::multiset<std::string> files;
            for (NameId id : ids) files.insert(std::filesystem::path(trace_.names[id].file).filename());
            for (NameId id : ids) {
                Name& name = trace_.names[id];
                const std::string file = std::filesystem::path(name.file).filename();
                name.text = with_origin(name.text, file.empty() ? fmt::format("{:#x}", name.address)
                                                   : files.count(file) == 1 ? file
                                                                            : name.file);
            }
        }
    }

    // The file that each of the trace's gaps came from.
    std::vector<uint32_t> gap_files;
    std::vector<std::pair<NameId, uint32_t>> removal_files;

private:
    TraceFile& file() { return trace_.files[file_]; }

    void add_names(FileIndex& index) {
        for (auto& [id, module] : index.modules) {
            auto [known, is_new] =
                modules_.try_emplace({module.name, module.path, module.build_id}, trace_.modules.size());
            module.id = known->second;
            if (is_new) trace_.modules.push_back(module);
        }
        if (!index.names.empty()) file().names.resize(index.names.rbegin()->first + 1, kLostName);
        std::set<ModuleId> with_lines;
        for (const auto& [id, name] : index.names)
            if (name.module && name.line != 0) with_lines.insert(*name.module);
        for (auto& [id, name] : index.names) {
            auto module = name.module ? index.modules.find(*name.module) : index.modules.end();
            if (module != index.modules.end() && find_name_ &&
                (name.text.empty() || (name.kind == Kind::kFunction && !with_lines.contains(module->first))))
                find_name_(module->second, name);
            file().names[id] =
                add_name(std::move(name), module == index.modules.end() ? nullptr : &module->second);
        }
    }

    NameId add_name(Name name, const Module* module) {
        const std::string_view module_name = module ? module->name : name.group;
        const bool is_function = module != nullptr || name.kind == Kind::kFunction;
        name.module = module ? std::optional(module->id) : std::nullopt;
        if (name.text.empty() && is_function)
            name.text = fmt::format("{}{}{:#x}", module_name, module ? "+" : "", name.address);

        std::string key =
            fmt::format("{} {} {} {} {}{}", static_cast<int>(name.kind), static_cast<int>(name.role),
                        name.number, module_name.size(), module_name, name.text);
        if (const auto first = names_.find(key);
            first != names_.end() && are_namesakes(trace_.names[first->second], name)) {
            key += '\0' + (name.file.empty() ? std::to_string(name.address) : name.file);
            namesakes_[first->second].insert(names_.try_emplace(key, trace_.names.size()).first->second);
        }
        const auto known = names_.try_emplace(std::move(key), trace_.names.size()).first;
        const bool is_new = known->second == trace_.names.size();
        name.id = known->second;
        if (name.removed && (is_new || !trace_.names[name.id].removed))
            removal_files.emplace_back(name.id, file_);
        if (is_new) return trace_.names.emplace_back(std::move(name)).id;
        Name& joined = trace_.names[name.id];
        joined.crosses |= name.crosses;
        if (joined.meaning == Meaning::kNone) joined.meaning = name.meaning;
        if (!joined.removed) joined.removed = name.removed;
        return known->second;
    }

    void add_processes_and_tracks(FileIndex& index) {
        for (auto& [id, process] : index.processes) {
            process.id = process_id(id);
            static_cast<Process&>(trace_.processes[process.id]) = process;
        }
        for (auto& [id, track] : index.tracks) {
            track.process = process_id(track.process);
            if (track.last_counted) track.last_counted->name = file().name(track.last_counted->name);
            track.id = tracks_[id] = trace_.tracks.size();
            trace_.tracks.push_back({track, file_});
        }
        for (auto& [id, fiber] : index.fibers)
            file().fibers.push_back({id, process_id(fiber.process), fiber.inferred});
        for (Gap& gap : index.gaps) {
            if (gap.process) gap.process = process_id(*gap.process);
            trace_.gaps.push_back(std::move(gap));
            gap_files.push_back(file_);
        }
    }

    ProcessId process_id(ProcessId stored) {
        auto [known, is_new] = processes_.try_emplace(stored, trace_.processes.size());
        if (is_new) trace_.processes.push_back({{.id = known->second}, file_});
        return known->second;
    }

    TrackId track_id(TrackId stored) {
        constexpr ProcessId kLostProcess = UINT32_MAX;
        auto [known, is_new] = tracks_.try_emplace(stored, trace_.tracks.size());
        if (is_new)
            trace_.tracks.push_back({{.id = known->second, .process = process_id(kLostProcess)}, file_});
        return known->second;
    }

    void add_block(const StoredBlock& stored) {
        if (is_about_heap(stored.header.type)) {
            if (stored.header.type == BlockType::kHeapEvents)
                file().end = std::max(file().end, stored.header.to);
            return file().heap_blocks.push_back(stored);
        }
        Block block{stored, file_};
        block.header.track = track_id(stored.header.track);
        file().end = std::max(file().end, block.header.to);
        if (block.header.type == BlockType::kEvents) trace_.event_blocks.push_back(block);
        if (block.header.type == BlockType::kCallEnds) trace_.call_end_blocks.push_back(block);
        if (block.header.type == BlockType::kCounts) trace_.count_blocks.push_back(block);
        if (block.header.type == BlockType::kSums) trace_.sum_blocks.push_back(block);
    }

    Trace& trace_;
    const Trace::NameFinder& find_name_;
    std::map<std::tuple<std::string, std::string, std::string>, ModuleId> modules_;
    std::unordered_map<std::string, NameId> names_;
    std::map<NameId, std::set<NameId>> namesakes_;  // by the first of them
    // The file being added, and the trace's ids for its own.
    uint32_t file_ = 0;
    std::unordered_map<ProcessId, ProcessId> processes_;
    std::unordered_map<TrackId, TrackId> tracks_;
};

void align_window(Trace& trace, Window& window, const TraceFile& file) {
    window.dropped_until = file.trace_time(bounded(window.dropped_until));
    if (window.slow_call) window.slow_call->end = file.trace_time(bounded(window.slow_call->end));
    for (Overwritten& part : window.overwritten)
        trace.tracks[part.track].whole_from = part.until = file.trace_time(bounded(part.until));
}

void move_to_one_clock(Trace& trace, const Joiner& joiner) {
    const Nanos error = align_files(trace);
    auto shift = [&](Nanos& time, uint32_t file) { time = trace.files[file].trace_time(bounded(time)); };
    for (TraceFile& file : trace.files) {
        file.end = file.trace_time(file.end);
        trace.end = std::max(trace.end, file.end);
        if (file.window) align_window(trace, *file.window, file);
    }
    for (TrackInfo& track : trace.tracks) {
        if (track.ended) shift(*track.ended, track.file);
    }
    for (ProcessInfo& process : trace.processes) {
        shift(process.start, process.file);
        if (process.end.time) shift(*process.end.time, process.file);
    }
    for (size_t gap = 0; gap < trace.gaps.size(); gap++) shift(trace.gaps[gap].time, joiner.gap_files[gap]);
    for (const auto& [name, file] : joiner.removal_files) shift(trace.names[name].removed.value(), file);
    for (std::vector<Block>* blocks :
         {&trace.event_blocks, &trace.call_end_blocks, &trace.count_blocks, &trace.sum_blocks}) {
        for (Block& block : *blocks) {
            shift(block.header.from, block.file);
            shift(block.header.to, block.file);
        }
    }
    if (error > 0) {
        trace.gaps.push_back(
            {.what = "the hosts' clocks did not run steadily, so a message may seem to arrive up to " +
                     format_duration(error) + " before it was sent"});
    }
}

void summarise_tracks(Trace& trace) {
    std::vector<Block*> last(trace.tracks.size());
    for (const Block& block : trace.sum_blocks) {
        TrackInfo& track = trace.tracks[block.header.track];
        track.start = block.header.from;
        track.summed_until = track.end = block.header.to;
    }
    for (Block& block : trace.event_blocks) {
        TrackInfo& track = trace.tracks[block.header.track];
        if (!last[track.id] && !track.summed_until) track.start = block.header.from;
        track.end = block.header.to;
        track.calls += block.header.calls;
        last[track.id] = &block;
    }
    for (Block* block : last) {
        if (block) block->ends_track = true;
    }
    // A thread's id may be used again later, and its first samples may come before its own track.
    std::map<std::pair<ProcessId, int>, TrackId> threads;
    for (const TrackInfo& track : trace.tracks)
        if (track.type == Track::Type::kThread) threads.try_emplace({track.process, track.tid}, track.id);
    for (TrackInfo& track : trace.tracks) {
        if (track.type == Track::Type::kThread) threads[{track.process, track.tid}] = track.id;
        const auto own = threads.find({track.process, track.tid});
        if (track.is_background() && own != threads.end()) track.thread = own->second;
    }
}

void finish_joining(Trace& trace, Joiner& joiner) {
    joiner.add_unattributed();
    joiner.tell_namesakes_apart();
    move_to_one_clock(trace, joiner);
    std::ranges::stable_sort(trace.event_blocks, {}, [](const Block& block) { return block.header.from; });
    summarise_tracks(trace);
}

std::optional<std::string> missing_ranks(const Trace& trace) {
    constexpr size_t kNamed = 5;
    // A flight recording forgets the processes that ended before its window.
    if (std::ranges::any_of(trace.files, [](const TraceFile& file) {
            return file.window && file.window->dropped_processes > 0;
        }))
        return std::nullopt;
    int ranks = 0;
    std::set<int> present;
    for (const ProcessInfo& process : trace.processes) {
        if (!process.rank || *process.rank < 0 || *process.rank >= process.ranks.value_or(0)) continue;
        ranks = std::max(ranks, *process.ranks);
        present.insert(*process.rank);
    }
    const size_t missing = ranks - present.size();
    if (missing == 0) return std::nullopt;
    std::vector<int> named;
    for (int rank = 0; named.size() < std::min(missing, kNamed); rank++)
        if (!present.contains(rank)) named.push_back(rank);
    return fmt::format("it lacks {} {}{} of the job's {}", missing == 1 ? "rank" : "ranks",
                       fmt::join(named, ", "),
                       missing > kNamed ? fmt::format(" and {} more", format_count(missing - kNamed)) : "",
                       format_count(ranks));
}

}  // namespace

std::string ProcessInfo::program() const {
    return command.empty() ? "" : std::filesystem::path(command[0]).filename().string();
}

std::string ProcessInfo::title() const {
    return rank ? fmt::format("rank {}: {}", *rank, program()) : program();
}

Nanos TraceFile::own_time(Nanos time) const {
    auto own =
        static_cast<Nanos>(static_cast<long double>(time - start) / (1 + static_cast<long double>(drift)));
    while (trace_time(own) > time) own--;
    while (trace_time(own) < time) own++;
    return own;
}

Trace::Trace(const std::filesystem::path& folder, const NameFinder& find_name)
    : Trace(folder, trace_files(folder), find_name) {}

Trace::Trace(std::filesystem::path folder, const std::vector<std::filesystem::path>& paths,
             const NameFinder& find_name)
    : path(std::move(folder)) {
    Joiner joiner(*this, find_name);
    bool recognised = false;
    for (const std::filesystem::path& file : paths) {
        FileIndex index = index_file(file);
        recognised |= index.recognised;
        joiner.add(file, std::move(index));
    }
    if (!recognised) {
        throw Error("{} is not a trace, since {} is empty or was not written by Luge: record it again",
                    path.string(), files[0].path.filename().string());
    }
    finish_joining(*this, joiner);
}

Trace::Trace(const std::filesystem::path& file, FileIndex index) : path(file.parent_path()) {
    const NameFinder none;
    Joiner joiner(*this, none);
    joiner.add(file, std::move(index));
    finish_joining(*this, joiner);
}

std::string_view Trace::module_name(NameId name) const {
    const std::optional<ModuleId>& module = names[name].module;
    return module ? modules[*module].name : names[name].group;
}

double Trace::timed_call_cost_ns() const {
    double sum = 0;
    for (const TraceFile& file : files) sum += file.recording.timed_call_cost_ns;
    return std::isfinite(sum) && sum > 0 ? sum / static_cast<double>(files.size()) : 0;
}

uint64_t Trace::lost_events() const {
    uint64_t lost = 0;
    for (const Gap& gap : gaps) lost += gap.lost_events;
    return lost;
}

bool Trace::is_overwritten() const {
    return std::ranges::any_of(files,
                               [](const TraceFile& file) { return file.window && !file.window->is_whole(); });
}

bool Trace::is_profile_only() const {
    return std::ranges::any_of(files,
                               [](const TraceFile& file) { return file.window && file.window->keeps_sums; });
}

const Trace& require_timeline(const Trace& trace, std::string_view needed_by) {
    if (!trace.is_profile_only()) return trace;
    throw Error(
        "{} has only sums, and {} needs a timeline; use `luge stats`, `tree` or `diff`, or record without "
        "--profile-only",
        trace.path.string(), needed_by);
}

void Trace::note_damage(uint32_t file, uint64_t offset) const {
    std::lock_guard lock(mutex_);
    damage_.emplace(file, offset);
}

bool Trace::is_damaged() const {
    std::lock_guard lock(mutex_);
    return !damage_.empty();
}

std::vector<Hole> Trace::holes() const {
    std::lock_guard lock(mutex_);
    std::vector<Hole> holes;
    if (damage_.empty()) return holes;
    std::vector<const Block*> latest(tracks.size());
    for (const Block& block : event_blocks) {
        const BlockHeader& header = block.header;
        // A block whose header is lost shows only as a jump in time across the damage.
        if (const Block* previous = std::exchange(latest[header.track], &block)) {
            const auto next_damage = damage_.upper_bound({block.file, previous->offset});
            if (previous->header.to < header.from && next_damage != damage_.end() &&
                *next_damage < std::pair(block.file, block.offset))
                holes.push_back({header.track, previous->header.to, header.from});
        }
        if (damage_.contains({block.file, block.offset}))
            holes.push_back({header.track, header.from, header.to});
    }
    return holes;
}

std::vector<std::string> Trace::defects() const {
    std::vector<std::string> defects;
    if (const size_t cut = std::ranges::count(files, false, &TraceFile::finished); cut > 0) {
        defects.push_back(
            files.size() == 1
                ? "it was cut short or is still being recorded"
                : fmt::format("{} of its {} files ended early or are still growing", cut, files.size()));
    }
    if (std::optional<std::string> missing = missing_ranks(*this)) defects.push_back(std::move(*missing));
    constexpr size_t kMostGaps = 20;
    std::set<std::string_view> seen;
    for (const Gap& gap : gaps) {
        if (gap.cuts_recording && seen.insert(gap.what).second && seen.size() <= kMostGaps)
            defects.push_back(gap.what);
    }
    if (seen.size() > kMostGaps)
        defects.push_back("it has " + format_count(seen.size() - kMostGaps, "more gap"));
    std::lock_guard lock(mutex_);
    if (!damage_.empty()) defects.push_back("it is damaged in " + format_count(damage_.size(), "place"));
    return defects;
}

}  // namespace luge::trace
