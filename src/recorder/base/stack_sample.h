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
    int64_t monotonic_ns = 0;  // a moment at which the thread had these registers
    trace::ThreadState state = trace::ThreadState::kUser;
    trace::Nanos weight = 0;   // how much of the thread's time in that state it stands for
    trace::Nanos cost = 0;     // the part of the weight that went into taking the sample
    bool is_luges = false;     // it has no stack, and stands for time that sampling held the thread up
    trace::EventCount events;  // in place of a weight
    bool is_precise = false;   // the address is that of the instruction that caused them
    binary::FrameRegisters registers;  // of a blocked thread, only the stack pointer and the address
    std::string stack;                 // from the stack pointer up
    // The process's code at the time, by address; the same object for as long as that does not change. Null
    // for a sample from perf_event_open, whose mmap records describe the code.
    std::shared_ptr<const std::vector<Region>> regions;
};

}  // namespace luge::recorder
