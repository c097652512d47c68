// A run as a replay sees it: each thread is a list of steps, which latches link.
#pragma once

#include "analysis/causal/goal.h"

namespace luge::analysis::causal {

using StepId = uint32_t;

// A thread idles, then works, then may idle for unknown reasons, and then acts. No time includes Luge's own.
struct Step {
    enum class Action : uint8_t {
        kNone,
        kReach,  // a point of the latch `target`
        kAwait,  // the wait `target`
        kMark,   // the goal's point `target`
    };

    Nanos until = 0;  // when it acted in the recording
    Action action = Action::kNone;
    uint32_t target = 0;
    float waking_ns = 0;  // only passes if the wait before this step had to wait
    float idle_ns = 0;    // for a timer or a disk
    float work_ns = 0;
    float unknown_ns = 0;
};

// What a thread was doing, as far as its waits tell. Where they overlap, the first in this list holds.
enum class Doing : uint8_t {
    kSpinning,   // for another thread, and its time on the CPU is no work
    kWaiting,    // for another thread
    kWaking,     // what it waited for has happened
    kFinishing,  // likewise, but the rest takes time of its own, as a transfer does
    kSleeping,
    kSleepingUnknown,
    kUnknown,
    kAtDisk,
    kWorking,
};

// A stretch of a thread's time, up to the next one's start.
struct Interval {
    Nanos from = 0;
    Doing doing = Doing::kWorking;
    StepId step = 0;
};

struct ReplayedThread {
    TrackId track = 0;
    StepId first_step = 0;
    StepId end_step = 0;
    uint32_t core_set = 0;
    std::vector<Interval> intervals;  // the last one only marks the end
};

// The parts of a step that lie within one candidate.
struct Portion {
    float idle_ns = 0;
    float work_ns = 0;
    float sleep_ns = 0;  // of unknown_ns
    float nearby = 0;    // how long other threads ran the candidate during the step, against unknown_ns
};

// The work that runs under one lock, and so never at the same time.
struct LockedWork {
    double all_ns = 0;
    std::vector<double> in_candidates_ns;
    std::vector<std::pair<StepId, StepId>> steps;  // the first and the last of each thread
};

struct RunGraph {
    std::vector<ReplayedThread> threads;
    std::vector<Step> steps;
    std::vector<double> cores;                   // by core set: the threads of a core set share that many
    std::vector<std::vector<Portion>> portions;  // by candidate, then by step
    std::vector<LockedWork> locks;
    double spinning_ns = 0;  // of the steps' unknown_ns

    const ReplayedThread& thread_of(StepId step) const;
};

// Lays out the steps, without their times. Without `cores`, each process has those that it was recorded with.
RunGraph lay_out_steps(const Dependencies& found, const Goal& goal, std::optional<double> cores);

}  // namespace luge::analysis::causal
