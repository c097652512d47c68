// The event model: what a trace says, whatever recorded it.
//
// A trace holds tracks. On a track, calls open and close, each with a name and perhaps with arguments. They
// nest, unless a name says that it crosses others. Marks, counters and the like are calls that take no time.
//
// Everything else here describes the tracks and the names. Ids are dense, start at 0 and belong to one file.
// A description may be written again under the same id, and the last one holds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trace/meaning.h"

namespace luge::trace {

using Nanos = int64_t;  // since the start of the recording
using NameId = uint32_t;
using ModuleId = uint32_t;
using ProcessId = uint32_t;
using TrackId = uint32_t;
using StackId = uint32_t;  // 0 is a track's own stack; a fiber has one id on every track that it runs on

// kLuge is time that Luge itself took from a thread, such as a wait for the recorder. kSample is a frame of a
// sampled stack.
enum class Kind : uint8_t {
    kFunction,
    kLibrary,
    kPhase,
    kCustom,
    kTyped,
    kSched,
    kCounter,
    kMpi,
    kOpenmp,
    kGpu,
    kPython,
    kLuge,
    kSample,
};
constexpr unsigned kKnownKinds = 13;

// Whether the traced program writes events of this kind itself.
constexpr bool comes_from_program(Kind kind) { return kind != Kind::kLuge && kind != Kind::kSample; }

struct Recording {
    std::string luge_version;
    std::string host;
    std::vector<std::string> command;  // of luge itself
    int64_t realtime_start = 0;        // CLOCK_REALTIME and CLOCK_MONOTONIC at time 0, in nanoseconds
    int64_t monotonic_start = 0;
    int64_t boottime_start = 0;  // CLOCK_BOOTTIME and CLOCK_MONOTONIC_RAW at time 0, for other formats
    int64_t raw_start = 0;
    std::string clock;              // "tsc" or "monotonic"
    uint32_t clock_step_ns = 1;     // event times are multiples of this
    double timed_call_cost_ns = 0;  // what a timed call adds; about half of it falls inside the call
    double counted_call_cost_ns = 0;
    std::string clock_id;       // equal in recordings that share a CLOCK_MONOTONIC; if empty, the host tells
    std::string sampler;        // "perf_event" or "ptrace"; empty if no samples were to be taken
    bool has_switches = false;  // the kernel reported each interval that a thread spent off the CPU
    bool is_narrow = false;     // what lies outside the timed calls was not to be recorded
    bool has_callers = false;   // see kCallerNote
    double cpu_quota = 0;       // how many cores' time the control group allows, or 0 for no limit
};

struct SkipCount {
    std::string reason;
    uint32_t functions = 0;
};

struct Module {
    ModuleId id = 0;
    std::string name;  // the file name by which it was loaded
    std::string path;
    std::string build_id;    // hexadecimal, or empty
    std::string not_traced;  // why the whole module has no function probes, or empty
    uint32_t functions = 0;
    uint32_t probed = 0;
    uint32_t filtered_out = 0;  // left out by the user's options
    std::vector<SkipCount> skipped;
    // Which functions had probes, in order of address: so many with, so many without, and so on in turn.
    std::vector<uint32_t> probed_runs;
    uint64_t function_digest = 0;  // tells whether a reader has found the same functions in the file
};

// What the calls of a name stand for. Only those of kCall take time.
enum class Role : uint8_t {
    kCall,
    kInstant,     // a mark, or a custom or typed event
    kCounter,     // a new value of the counter
    kFlow,        // a point that is linked to the others of its name and id
    kAnnotation,  // a value for the innermost open phase; the name is the key
};

// What a call does about the world or other threads. If it awaits or wakes a thread, its first argument is
// the object that the threads have in common, such as a mutex.
enum class Activity : uint8_t {
    kNone,
    kInputOutput,
    kSleep,
    kJoin,
    kLock,    // waits until it is unlocked
    kUnlock,  // while another thread waits
    kWait,    // until it is signalled
    kSignal,  // wakes one waiting thread
    kBroadcast,
    kBarrier,  // waits until all threads have arrived, and the last wakes the others
    // The states of a thread that is off the CPU.
    kBlocked,
    kPreempted,
};

constexpr bool awaits_thread(Activity activity) {
    return activity == Activity::kLock || activity == Activity::kWait || activity == Activity::kBarrier;
}
constexpr bool wakes_thread(Activity activity) {
    return activity == Activity::kUnlock || activity == Activity::kSignal ||
           activity == Activity::kBroadcast || activity == Activity::kBarrier;
}

struct Name {
    NameId id = 0;
    Kind kind = Kind::kFunction;
    std::optional<ModuleId> module;
    uint64_t address = 0;  // of code, in the module's file
    uint64_t number = 0;   // keeps labels of one text apart, as a private tracer's id for a phase does
    std::string text;      // demangled; empty for a function without a symbol
    std::string symbol;    // as in the file, if it differs from the text
    std::string file;      // the source location, if known
    uint32_t line = 0;
    Role role = Role::kCall;
    std::string group;     // stands in for a module: `roctx`, say
    bool crosses = false;  // one of its calls outlived a caller, or ended before a callee
    Activity activity = Activity::kNone;
    std::optional<Nanos> removed;  // when its probes were taken out, so that its later calls are missing
    Meaning meaning = Meaning::kNone;
    Collective collective = Collective::kNone;
    std::vector<std::string>
        folded;  // other functions that have the same code, so that these may be their calls

    bool has_address() const { return module || kind == Kind::kFunction; }
    bool is_phase() const { return kind == Kind::kPhase && role == Role::kCall; }
};

struct ProcessEnd {
    enum class How : uint8_t {
        kUnknown,
        kRunning,
        kReturn,
        kExit,
        kQuickExit,
        kImmediateExit,
        kAbort,
        kSignal,
        kExec,
    };
    How how = How::kUnknown;
    std::optional<int> code;
    std::optional<int> signal;
    std::optional<int> tid;  // the thread that called the exit function
    std::optional<Nanos> time;
};

// One program run by one process: `exec` starts another.
struct Process {
    ProcessId id = 0;
    int pid = 0;
    int parent_pid = 0;
    std::vector<std::string> command;
    Nanos start = 0;
    ProcessEnd end;
    std::optional<int> rank;  // in a parallel job of that many ranks
    std::optional<int> ranks;
    uint64_t merged = 0;  // see Track::merged
    std::string cpus;     // that it could run on when it started: a bit for each. Empty if unknown
};

// The counted function that a thread entered last. Whether that call returned is not known.
struct LastCounted {
    NameId name = 0;
    bool is_latest = false;  // no timed call began or ended after it

    bool operator==(const LastCounted&) const = default;
};

struct Track {
    // A track of ranges has no thread. Each range that is open at once has one to itself.
    // Background tracks lie beside the program's calls, and hold what the kernel reports: when the thread
    // `tid` was off the CPU, the counters of the process, or samples of the thread's stack.
    enum class Type : uint8_t { kThread, kQueue, kRanges, kOffCpu, kCounters, kSamples };
    TrackId id = 0;
    ProcessId process = 0;
    Type type = Type::kThread;
    int tid = 0;
    std::string name;
    std::optional<Nanos> ended;  // only a recording with a Window says this
    std::optional<LastCounted> last_counted;
    // A profile-only recording adds the sums of ended tracks to those of one like them, and forgets the
    // tracks. This is how many it has added here, and whether they lived half as long as their processes.
    uint64_t merged = 0;
    bool are_merged_lasting = false;

    // A type that a later version adds counts as background.
    bool is_background() const {
        return type != Type::kThread && type != Type::kQueue && type != Type::kRanges;
    }
};

struct Fiber {
    StackId id = 0;
    ProcessId process = 0;
    bool inferred = false;  // recognised from the stack pointer alone
};

// Something that the trace lacks, in words for people.
struct Gap {
    std::string what;
    std::optional<ProcessId> process;
    Nanos time = 0;
    uint64_t lost_events = 0;
    bool cuts_recording = false;    // makes the trace incomplete
    bool is_chosen = false;         // the user had only a part of the calls recorded
    bool spares_functions = false;  // no call of a function that has probes is missing because of it
};

// The recorder's shared memory, which still holds the newest events if the recorder was killed.
struct Channel {
    std::string path;
    int pid = 0;  // of the recorder
};

// A flight recording has dropped this track's oldest blocks. The track is whole after `until`.
struct Overwritten {
    TrackId track = 0;
    Nanos until = 0;
};

// The call for which a snapshot was saved.
struct SlowCall {
    std::string name;
    TrackId track = 0;
    Nanos end = 0;
    Nanos duration = 0;
};

// Marks a flight recording, which keeps only its newest events, and says what it has dropped.
struct Window {
    uint64_t bytes = 0;  // the limit is either `bytes` or `duration`, and the other is 0
    Nanos duration = 0;
    uint64_t cuts = 0;  // how often the file has been rewritten
    std::vector<Overwritten> overwritten;
    uint64_t overwritten_calls = 0;  // timed ones
    // Tracks and processes of which nothing is left. All had ended by `dropped_until`.
    uint64_t dropped_tracks = 0;
    uint64_t dropped_processes = 0;
    Nanos dropped_until = 0;
    std::optional<SlowCall> slow_call;
    bool keeps_sums =
        false;  // a profile-only recording: there is no limit, and events give way to their sums

    bool is_whole() const { return overwritten.empty() && dropped_tracks == 0 && dropped_processes == 0; }
};

// Calls of a demoted function that were counted and not timed.
struct Count {
    NameId name = 0;
    uint64_t calls = 0;
};

// A call that is open.
struct Frame {
    NameId name = 0;
    bool inherited = false;  // it came through `fork`, or began before the recording; so it counts as no call
    Nanos start = 0;
    Nanos paused = 0;  // time since `start` during which its stack was switched out

    bool operator==(const Frame&) const = default;
};

enum class Ending : uint8_t {
    kReturned,
    kUnwound,     // by an exception or a longjmp
    kUnfinished,  // still open when its thread or the recording ended
};

}  // namespace luge::trace
