// What holds each thread up: its waits, and the points of other threads that end them.
#pragma once

#include <functional>
#include <queue>
#include <span>

#include "analysis/call_stream.h"
#include "analysis/causal/excerpts.h"

namespace luge::analysis::causal {

using trace::TrackId;

// How far a thread or a device's queue has got.
struct Point {
    TrackId track = 0;
    Nanos time = 0;
};

// What a wait is for. The first three have no thread behind them.
enum class Via : uint8_t {
    kTimer,
    kDisk,
    kUnknown,  // perhaps a timer, a peer outside the trace, or a thread by means that left no event
    kLock,
    kCondition,
    kBarrier,
    kJoin,
    kThreadStart,
    kFork,
    kExec,
    kChild,
    kPipe,
    kSocket,
    kTeam,
    kMessage,
    kCollective,
    kLaunch,
    kKernel,
};

std::string_view via_name(Via via);

// A *latch* opens for a wait once enough of its points have been reached.
using LatchId = uint32_t;
inline constexpr LatchId kNoLatch = UINT32_MAX;

struct Need {
    LatchId latch = kNoLatch;
    uint32_t points = 0;  // that many of its points
};

struct Wait {
    TrackId track = 0;
    Nanos from = 0;
    Nanos to = 0;
    Via via = Via::kUnknown;
    std::string object;  // the name of the lock or the like, if it has one
    bool is_sleep = false;
    Need need;                       // without a latch, a wait for a thread never ended
    std::optional<Need> other_need;  // where the trace can be read in two ways
};

// A thread held a lock for all of this time.
struct Section {
    TrackId track = 0;
    Nanos from = 0;
    Nanos to = 0;
    std::pair<trace::ProcessId, uint64_t> lock;
};

// A thread woke another through a condition, and so may have handed it an item of work.
struct Handover {
    Point signal;
    Point waking;
    std::string object;
};

class Dependencies {
public:
    Dependencies(const trace::Trace& of_trace, Excerpts in_excerpts)
        : trace(of_trace), excerpts(in_excerpts) {}

    // These leave out what lies between two excerpts.
    void add(Wait wait);
    void add(Wait wait, std::span<const Point> needed);
    Need need_all(std::span<const Point> points);
    // Each of the waits needs the start of all.
    void add_barrier(std::vector<Wait> members);

    // For what is known only once the calls up to some time have been read.
    void settle_at(Nanos time, std::function<void()> settle) {
        pending_.push({time, order_++, std::move(settle)});
    }
    void settle_before(Nanos time);

    const trace::Trace& trace;
    const Excerpts excerpts;
    std::vector<Wait> waits;
    std::vector<std::vector<Point>> latches;
    std::map<TrackId, std::vector<Nanos>> spawns;  // in order: when each thread's children began
    std::vector<Handover> handovers;               // the first for each condition and waiter
    std::vector<Section> sections;                 // a few for each lock

private:
    struct Pending {
        Nanos time;
        uint64_t order;
        std::function<void()> settle;

        bool operator<(const Pending& other) const {
            return std::tie(time, order) > std::tie(other.time, other.order);
        }
    };

    std::priority_queue<Pending> pending_;
    uint64_t order_ = 0;
};

// Whether the track is a thread or a queue, and so takes part in a replay.
bool is_replayed(const trace::TrackInfo& track);

// The number among a call's arguments, if it has that.
std::optional<int64_t> number_in(const Call& call, std::string_view key);
std::string_view text_in(const Call& call, std::string_view key);

}  // namespace luge::analysis::causal
