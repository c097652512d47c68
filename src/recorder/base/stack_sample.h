// A thread's registers and the top of its stack at one moment, before they are unwound.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "binary/frame_rules.h"
#include "recorder/base/live_process.h"
#include "trace/sample_note.h"

namespace luge::recorder {

struct StackSample {
    int pid = 0;
    int tid = 0;
    int64_t monotonic_ns = 0;  // a moment at which the thread stood still there
    trace::ThreadState state = trace::ThreadState::kUser;
    trace::Nanos weight = 0;           // how much of the thread's time in that state it stands for
    trace::Nanos cost = 0;             // the part of that which taking the sample took
    bool is_luges = false;             // the time for which sampling held the thread up; it has no stack
    binary::FrameRegisters registers;  // of a blocked thread, only the stack pointer and the address
    std::string stack;                 // from the stack pointer up
    // The process's code at the time, by address; the same object for as long as that does not change. Null
    // if the kernel's own records tell.
    std::shared_ptr<const std::vector<Region>> regions;
};

}  // namespace luge::recorder
