// A lasting thread goes round a loop, in which it waits for work and does it. So a wait is idle if it stands
// in that loop, and holds work up if it lies inside one of the calls that do the work.
#include "analysis/profile/idle_time.h"

#include <algorithm>

#include "analysis/profile/timed_paths.h"

namespace luge::analysis {
namespace {

// A call that only fetches the next piece of work does less than this share of its loop's work.
constexpr double kShareOfWork = 0.1;

enum class Wait : uint8_t {
    kNeverIdle,  // for a lock, at a barrier, or for a disk: the thread has work, and is kept from it
    kMayBeIdle,
    kForOutside,  // for the next event, connection or signal
};

Wait wait_of(const trace::Name& name) {
    using trace::Activity;
    auto has = [&](std::initializer_list<std::string_view> parts) {
        return std::ranges::any_of(
            parts, [&](std::string_view part) { return name.text.find(part) != std::string::npos; });
    };
    if (name.kind != trace::Kind::kLibrary && name.kind != trace::Kind::kSample) return Wait::kNeverIdle;
    if (has({"epoll", "accept", "sigsuspend", "sigwait", "sigtimedwait", "pause"})) return Wait::kForOutside;
    const bool waits = name.activity == Activity::kSleep || name.activity == Activity::kJoin ||
                       name.activity == Activity::kWait || has({"poll", "select", "recv"}) ||
                       (name.kind == trace::Kind::kSample && has({"sleep", "futex", "wait"}));
    return waits ? Wait::kMayBeIdle : Wait::kNeverIdle;
}

}  // namespace

void find_idle_time(CallTree& tree, const trace::Trace& trace) {
    if (tree[CallTree::kRoot].sums.total.idle_ns == 0) return;
    auto name_of = [&](NodeId id) -> const trace::Name& { return trace.names[tree[id].name & ~kTooShort]; };

    // A call is in a loop if it is made more often than the thread's outermost call.
    std::vector<uint64_t> threads(tree.size());
    std::vector<bool> is_in_loop(tree.size());
    for (NodeId id = 1; id < tree.size(); id++) {
        const NodeId parent = tree[id].parent;
        threads[id] = threads[parent] > 0 ? threads[parent] : tree[id].sums.calls;
        is_in_loop[id] = is_in_loop[parent] || tree[id].sums.calls > threads[id];
    }
    std::vector<double> work_ns(tree.size());
    std::vector<double> loop_work_ns(tree.size());  // without the callees that are called once
    for (NodeId id = tree.size(); id-- > 1;) {
        const CallSums& sums = tree[id].sums;
        const auto own_ns =
            static_cast<double>(name_of(id).kind == trace::Kind::kLibrary
                                    ? 0
                                    : sums.self_ns - sums.self.blocked_ns - sums.self.waiting_ns);
        work_ns[id] += own_ns;
        loop_work_ns[id] += own_ns;
        work_ns[tree[id].parent] += work_ns[id];
        if (is_in_loop[id] || sums.calls == 0) loop_work_ns[tree[id].parent] += work_ns[id];
    }
    std::vector<bool> is_work(tree.size());
    for (NodeId id = 1; id < tree.size(); id++) {
        const NodeId parent = tree[id].parent;
        is_work[id] = is_work[parent] ||
                      (is_in_loop[id] && !is_in_loop[parent] && name_of(id).kind != trace::Kind::kLibrary &&
                       work_ns[id] > kShareOfWork * loop_work_ns[parent]);
        CallSums& sums = tree[id].sums;
        const Wait wait = sums.self.idle_ns > 0 ? wait_of(name_of(id)) : Wait::kNeverIdle;
        if (wait == Wait::kNeverIdle || (wait == Wait::kMayBeIdle && is_work[id])) sums.self.idle_ns = 0;
        sums.total.idle_ns = sums.self.idle_ns;
    }
    tree[CallTree::kRoot].sums.total.idle_ns = 0;
    for (NodeId id = tree.size(); id-- > 1;)
        tree[tree[id].parent].sums.total.idle_ns += tree[id].sums.total.idle_ns;
}

}  // namespace luge::analysis
