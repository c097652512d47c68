// What the drains of all threads of a recording share.
#pragma once

#include <functional>

#include "recorder/base/channel_file.h"
#include "recorder/base/clock.h"
#include "recorder/base/gaps.h"
#include "recorder/processes/label_table.h"
#include "recorder/stacks/scope.h"

namespace luge::recorder {

// A record may be stamped a little after its round began. One that is later by more than this has been
// overwritten.
inline constexpr trace::Nanos kLatestAfterRoundStart = 1'000'000'000;
// How far ahead of itself a loop over a ring fetches, since another core has just written those lines.
inline constexpr size_t kPrefetchedRecords = 64;

class HeapLog;

struct DrainContext {
    FunctionTable& functions;
    LabelTable& labels;
    trace::FileWriter& writer;
    Gaps& gaps;
    const ChannelFile& channel;
    ClockLine clock;
    trace::Nanos now = 0;       // when this round of draining began
    trace::StackId fibers = 0;  // how many have run, and so the last id given
    trace::TrackId next_track = 0;
    std::atomic<bool> has_reported_switch = false;
    bool salvaging = false;  // then `now` is far in the future
    Scope scope;
    bool notes_callers = false;  // see trace::Recording::has_callers
    // Blocks are ended when their segments are due, or at this size.
    size_t block_events = 1 << 20;
    bool marks_quiet_threads = false;  // see TracedThread::flush()
    HeapLog* heap = nullptr;           // only with --heap
};

using ProcessFinder = std::function<std::shared_ptr<TracedProcess>(uint32_t key)>;

}  // namespace luge::recorder
