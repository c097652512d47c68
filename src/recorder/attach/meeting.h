// Sends a running program's threads to a meeting in its runtime; see channel/meeting.h.
#pragma once

#include "recorder/attach/live_modules.h"
#include "recorder/attach/stopped_threads.h"
#include "recorder/ptrace/x86_64/thread_state.h"

namespace luge::recorder {

struct MeetingResult {
    channel::Outcome outcome = channel::Outcome::kDone;  // none that asks to try again
    std::vector<ThreadState> threads;                    // as they were stopped
    std::vector<int> children;                           // at that moment, for kAttach
};

// Of the agenda, it takes the errand and its arguments. Throws an Error if no meeting succeeds in time.
// It calls `during` over and over while the errand runs.
MeetingResult hold_meeting(const LiveProcess& process, const LiveModules& modules, channel::Meeting agenda,
                           const Patience& patience, const std::function<void()>& during = {});

}  // namespace luge::recorder
