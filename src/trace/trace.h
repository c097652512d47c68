// A trace opened for reading: the descriptions of all its files, joined, and an index of their blocks.
//
// Here every id is an index into one of the vectors below, and every time is on one clock, which starts
// with the earliest file. Names of the same kind, role, module name and text are one name, except for
// different functions of one module, whose texts then say where each is from. Whatever a block refers to
// exists, even if its description was lost.
#pragma once

#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "trace/file_index.h"
#include "trace/model.h"

namespace luge::trace {

// Stands for every name whose description was lost.
constexpr NameId kLostName = 0;

struct TraceFile {
    std::filesystem::path path;
    uint64_t size = 0;
    Recording recording;
    std::optional<Channel> channel;
    std::optional<Window> window;      // its tracks have the ids and its times the clock of the trace
    std::shared_ptr<const File> held;  // see FileIndex
    bool finished = false;             // it has its closing block
    Nanos start = 0;                   // its own time 0
    double drift = 0;                  // the share by which its clock is slower than the trace's
    Nanos end = 0;
    std::vector<NameId> names;  // by the ids that its blocks use
    std::vector<Fiber> fibers;  // these keep the ids that its blocks use
    // Its blocks about the heap are as stored, since they outlast the descriptions of their threads and
    // processes. With them come the trace's ids for the file's own.
    std::vector<StoredBlock> heap_blocks;
    std::map<ProcessId, ProcessId> process_ids;
    std::map<TrackId, TrackId> track_ids;

    // Convert a time from the file's own clock to the trace's, and back.
    Nanos trace_time(Nanos own) const {
        return start + own + static_cast<Nanos>(static_cast<double>(own) * drift);
    }
    Nanos own_time(Nanos time) const;
    NameId name(uint64_t stored_id) const { return stored_id < names.size() ? names[stored_id] : kLostName; }
};

struct ProcessInfo : Process {
    uint32_t file = 0;

    // The file name of the program.
    std::string program() const;
    // The program's file name, after the rank if it has one: `rank 3: app`.
    std::string title() const;
};

struct TrackInfo : Track {
    uint32_t file = 0;
    Nanos start = 0;  // of its events
    Nanos end = 0;
    uint64_t calls = 0;                 // the entries among them
    std::optional<Nanos> whole_from;    // if a flight recorder has overwritten events before this
    std::optional<Nanos> summed_until;  // its sums have its calls and its samples from before this

    std::optional<TrackId> thread;  // the thread that a background track belongs to

    std::optional<int> thread_id() const {
        return type == Type::kThread || (is_background() && tid != 0) ? std::optional(tid) : std::nullopt;
    }
    // The id of its thread, or its name if it has none.
    std::string label() const { return thread_id() ? std::to_string(tid) : name; }
};

struct Block : StoredBlock {
    uint32_t file = 0;
    bool ends_track = false;  // no later events of its track are in the trace
};

// Tells a stack from all others in the trace. The fields that do not apply to it are 0.
struct StackKey {
    TrackId track = 0;  // whose own stack it is
    uint32_t file = 0;  // of a fiber, which can move between the file's tracks
    StackId fiber = 0;

    static StackKey of(uint32_t file, TrackId track, StackId stack) {
        return stack == 0 ? StackKey{.track = track} : StackKey{.file = file, .fiber = stack};
    }
    static StackKey of(const Block& block, StackId stack) {
        return of(block.file, block.header.track, stack);
    }
    auto operator<=>(const StackKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

// An interval of a track whose events are lost to damage.
struct Hole {
    TrackId track = 0;
    Nanos from = 0;
    Nanos to = 0;
};

class Trace {
public:
    // May fill in a function that was recorded without a name, or in a module without any source locations.
    using NameFinder = std::function<void(const Module&, Name&)>;

    // Throws an Error if the folder is not a trace or is of a newer version.
    explicit Trace(const std::filesystem::path& folder, const NameFinder& find_name = {});
    // Reads these files in place of those in the folder.
    Trace(std::filesystem::path folder, const std::vector<std::filesystem::path>& paths,
          const NameFinder& find_name);
    // The trace of one file, as far as it has been indexed.
    Trace(const std::filesystem::path& file, FileIndex index);

    std::filesystem::path path;
    Nanos end = 0;
    std::vector<TraceFile> files;
    std::vector<Module> modules;
    std::vector<Name> names;
    NameId unattributed = kLostName;  // for time that no function is known for, if the trace can have any
    std::vector<ProcessInfo> processes;
    std::vector<TrackInfo> tracks;
    std::vector<Gap> gaps;
    std::vector<Block> event_blocks;  // by their first time, and on one track in the order written
    std::vector<Block> call_end_blocks;
    std::vector<Block> count_blocks;
    std::vector<Block> sum_blocks;

    // The name of its module, or else its group. Empty for a name with neither.
    std::string_view module_name(NameId name) const;
    uint64_t lost_events() const;
    // What a timed call adds, or 0 if that is unknown.
    double timed_call_cost_ns() const;
    // Whether a flight recorder has dropped anything.
    bool is_overwritten() const;
    // Whether any file is a profile-only recording, which has no timeline.
    bool is_profile_only() const;

    // Damage comes to light as blocks are read, so ask afterwards. The functions below are safe from any
    // thread.
    void note_damage(uint32_t file, uint64_t offset) const;
    bool is_damaged() const;
    // Why the trace is not complete, in words for people. Empty if it is.
    std::vector<std::string> defects() const;
    std::vector<Hole> holes() const;
    bool complete() const { return defects().empty(); }

private:
    mutable std::mutex mutex_;
    mutable std::set<std::pair<uint32_t, uint64_t>> damage_;
};

// For what needs single calls: returns the trace, or throws an Error if it has only their sums.
const Trace& require_timeline(const Trace& trace, std::string_view needed_by);
const Trace& require_timeline(const Trace&& trace, std::string_view needed_by) = delete;

}  // namespace luge::trace
