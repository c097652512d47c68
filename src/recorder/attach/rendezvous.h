// Sends a running program's threads to a rendezvous in its runtime; see channel/rendezvous.h.
#pragma once

#include "recorder/attach/hidden_contexts.h"
#include "recorder/attach/live_modules.h"
#include "recorder/attach/stopped_threads.h"
#include "recorder/ptrace/x86_64/thread_state.h"

namespace luge::recorder {

struct RendezvousResult {
    channel::Outcome outcome = channel::Outcome::kDone;  // none that asks to try again
    std::vector<ThreadState> threads;                    // as they were stopped
    std::vector<int> children;                           // at that moment, for kAttach
};

// Only the command and its arguments are taken from `request`. Throws an Error if no rendezvous succeeds in
// time. It calls `during` over and over while the command runs.
RendezvousResult hold_rendezvous(const LiveProcess& process, const LiveModules& modules,
                                 channel::Rendezvous request, const RetryPolicy& retry,
                                 const HiddenContexts& hidden = {}, const std::function<void()>& during = {});

}  // namespace luge::recorder
