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

struct SampleNote {
    ThreadState state = ThreadState::kUser;
    CodeOwner owner = CodeOwner::kProgram;
    Nanos weight = 0;      // how much of the thread's time in that state it stands for
    uint64_t address = 0;  // of the instruction, in the innermost frame's module; 0 if unknown
    Nanos cost = 0;        // the part of the weight that taking the sample took
    // The sample found a stub, yet stands for work of that stub's function, which the CPU ran at the same
    // time.
    bool is_beside_stub = false;
};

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
