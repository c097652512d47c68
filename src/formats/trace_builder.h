// Makes a sound trace of the entries and exits that an importer finds, and says in gaps what did not fit.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "trace/arguments.h"
#include "trace/track_writer.h"

namespace luge::formats {

class TraceBuilder {
public:
    // What it means that a call ends while its callees are open.
    enum class EarlyExit : uint8_t { kUnwinds, kOverlaps };
    using Arguments = std::span<const trace::Argument>;

    TraceBuilder(const std::filesystem::path& path, const trace::Recording& recording);

    // Call it before any event.
    void set_clock(uint64_t first_tick, uint64_t ticks_per_second);
    // The add functions assign the ids. A trace has at most one module.
    void add_module(const trace::Module& module) { file_.write(module); }
    trace::NameId add_name(trace::Name name);
    trace::ProcessId add_process(int pid, std::string program, std::optional<int> rank = {},
                                 std::optional<int> ranks = {});
    trace::TrackId add_track(trace::ProcessId process, int tid, std::string name = {});
    trace::ProcessId add_described(trace::Process process);
    trace::TrackId add_described(trace::Track track);
    void describe(const trace::Recording& recording) { file_.write(recording); }

    // A name of another role than kCall takes no time, and its exit is ignored.
    void enter(trace::TrackId track, trace::NameId name, uint64_t ticks, Arguments arguments = {});
    // The values become annotations, if it is a phase.
    void exit(trace::TrackId track, trace::NameId name, uint64_t ticks, EarlyExit early,
              Arguments values = {});
    void count(trace::TrackId track, trace::NameId counter, uint64_t ticks, double value);
    void annotate(trace::TrackId track, uint64_t ticks, const trace::Argument& argument);
    std::optional<trace::NameId> innermost(trace::TrackId track) const;
    // Frees the memory of a track that has no more events for now.
    void rest(trace::TrackId track) { tracks_[track].flush(); }

    // Events are missing, so the trace is not complete.
    void note_loss(std::string what);
    void note_flaw(std::string what);
    // Throws an Error if the trace could not be written.
    void finish();

private:
    trace::Nanos time_on(const trace::TrackWriter& writer, uint64_t ticks);

    trace::FileWriter file_;
    std::vector<trace::Name> names_;
    std::map<std::string, trace::NameId> annotations_;
    std::deque<trace::TrackWriter> tracks_;
    trace::ProcessId processes_ = 0;
    uint64_t first_tick_ = 0;
    long double tick_ns_ = 1;
    std::string note_;
    uint64_t entries_ = 0;
    uint64_t lone_exits_ = 0;
    uint64_t unwound_ = 0;
    uint64_t backward_steps_ = 0;
    uint64_t losses_ = 0;
};

}  // namespace luge::formats
