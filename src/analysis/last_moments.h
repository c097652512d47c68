// What each thread was doing when it, or the trace, ended. Only the last blocks of each track are read.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/selection.h"

namespace luge::analysis {

struct OpenCall {
    NameId name = 0;
    trace::StackId stack = 0;
    uint32_t depth = 0;
    Nanos start = 0;
    Nanos open_for = 0;
    std::string arguments;  // if it began in one of the blocks that were read
};

// The latest call of a name from one caller, which stands for the earlier ones too.
struct RecentCall {
    trace::TrackId track = 0;
    NameId name = 0;
    std::optional<NameId> caller;
    Nanos start = 0;
    Nanos duration = 0;
    trace::Outcome outcome = trace::Outcome::kUnknown;
    uint64_t calls = 0;
    Nanos first_start = 0;  // of those calls
};

struct ThreadEnd {
    const trace::TrackInfo* track = nullptr;
    Nanos time = 0;
    std::vector<OpenCall> open;       // stack by stack, outermost first; the running stack comes first
    std::optional<NameId> innermost;  // of the running stack, whether selected or not
    std::vector<RecentCall> recent;   // newest first
    std::optional<trace::LastCounted> last_counted;
};

struct ProcessEnding {
    const trace::ProcessInfo* process = nullptr;
    Nanos time = 0;  // of its end, or else how far it is known
    bool is_live = false;
    std::optional<int> tid;  // the thread that ended it
};

// Both lists start with what most needs explaining: a crash, then whatever ended last.
struct LastMoments {
    std::vector<ProcessEnding> processes;
    std::vector<ThreadEnd> threads;
};

// Keeps up to `most_recent` recent calls of each thread. The selection must know ends everywhere.
LastMoments find_last_moments(const Selection& selection, size_t most_recent);

// Up to `limit` recent calls, oldest first. The threads take turns, so a busy one cannot crowd out the
// others.
std::vector<RecentCall> merge_recent(std::span<const ThreadEnd> threads, size_t limit);

// Whether a span is a selected call of the program. Luge's own waits are left out unless --kinds names them.
bool is_reported(const Selection& selection, const trace::Span& span);

}  // namespace luge::analysis
