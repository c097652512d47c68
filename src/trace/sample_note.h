// What a sample says besides its stack. It is a note of the sample's innermost frame.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "trace/model.h"

namespace luge::trace {

enum class ThreadState : uint8_t {
    kUser,    // on the CPU
    kKernel,  // on the CPU, in a system call or a page fault
    kBlocked,
    kWaiting,  // for a CPU
};

constexpr bool is_on_cpu(ThreadState state) {
    return state == ThreadState::kUser || state == ThreadState::kKernel;
}

// Whose code the thread was in.
enum class CodeOwner : uint8_t {
    kProgram,
    kProbe,  // the runtime: mostly the routines that time a call
    kStub,   // what Luge adds to the program's functions: mostly the code that counts a call
};

// What a sample of a performance event, such as `cycles`, stands for.
struct EventCount {
    enum class Basis : uint8_t {
        kExact,     // that many occurred there
        kEstimate,  // it was chosen from that many
        // Other samples count these events, and have only the innermost frame. This one shows their callers.
        kCallers,
    };
    NameId event = 0;
    Basis basis = Basis::kExact;
    uint64_t count = 0;  // 0 in a sample of time
};

struct SampleNote {
    ThreadState state = ThreadState::kUser;
    CodeOwner owner = CodeOwner::kProgram;
    Nanos weight = 0;      // how much of the thread's time in that state it stands for
    uint64_t address = 0;  // of the instruction, in the innermost frame's module; 0 if unknown
    Nanos cost = 0;        // the part of the weight that taking the sample took
    // The sample found a stub, yet stands for work of that stub's function, which the CPU ran at the same
    // time.
    bool is_beside_stub = false;
    EventCount events;  // a sample that has any has no weight
};

// The group of the names of performance events, and the name of the tracks that hold their samples.
inline constexpr std::string_view kPerfEvents = "perf_event";

inline bool is_perf_event(const Name& name) {
    return name.kind == Kind::kCounter && name.group == kPerfEvents;
}
inline bool has_perf_events(const Track& track) {
    return track.type == Track::Type::kSamples && track.name == kPerfEvents;
}

// The only frame of a sample whose stack could not be had.
inline Name unattributed_name() {
    return {.kind = Kind::kSample, .text = "(unattributed)", .meaning = Meaning::kUnattributed};
}

std::string encode(const SampleNote& sample);
// Nothing if the note makes no sense.
std::optional<SampleNote> read_sample_note(std::string_view note);

// For kWeightNote. A note that makes no sense reads as 1.
std::string weight_note(uint64_t calls);
uint64_t read_weight_note(std::string_view note);

// For kCallerNote, with the ids of the file. A note that makes no sense reads as an unknown caller.
std::string caller_note(std::optional<NameId> caller);
std::optional<uint64_t> read_caller_note(std::string_view note);

}  // namespace luge::trace
