// A lasting thread goes round a loop, in which it waits for work and does it. So a wait is idle if it stands
// in that loop. Within an *iteration*, which is a call that the loop makes, it holds the iteration up, unless
// single calls show that it keeps the loop to a rate, or is where the iteration gets its work.
#include "analysis/profile/idle_time.h"

#include <algorithm>

#include "analysis/profile/wait_kinds.h"

namespace luge::analysis {
namespace {

using trace::Kind;

// A call that holds a thread's loop has at least this share of its caller's time. A shorter one is a step,
// such as starting up, and is judged like an iteration.
constexpr double kShareOfLoop = 1.0 / 3;
// Waits with less than this share of all time are not worth reading the trace again for their single calls.
constexpr double kLeastShare = 0.001;
// A program that computes for less than this share of a thread's sleeps does its work by sleeping.
constexpr double kLeastComputing = 0.005;
// How many frames of a library may lie below the call that waits.
constexpr int kFramesOfWait = 4;
// A thread that waits this often has a loop, however brief it is.
constexpr uint64_t kWaitsOfLoop = 3;

// How a wait may be the one in which its loop waits for work. A loop has only one such wait, so a frequent
// wait with a stronger claim rules out those with weaker ones.
enum class Claim : uint8_t { kNone, kNap, kStartsIteration, kFetchesWork, kCertain };

int strength_of(Claim claim) {
    switch (claim) {
        case Claim::kNone:
            return 0;
        case Claim::kNap:
            return 1;
        case Claim::kStartsIteration:
            return 2;
        case Claim::kFetchesWork:
            return 3;
        case Claim::kCertain:
            return 4;
    }
    return 0;
}

struct LoopContext {
    NodeId loop = CallTree::kRoot;       // the innermost call on the path that lasts
    NodeId iteration = CallTree::kRoot;  // the loop's callee, if the path goes on to one
};

struct Wait {
    NodeId node;
    WaitKind kind;
    Claim claim = Claim::kNone;
    double share = 1;  // of its blocked time, to which the claim applies
};

class IdleFinder {
public:
    IdleFinder(CallTree& tree, const Selection& selection)
        : tree_(tree), trace_(selection.trace()), contexts_(tree.size()) {
        for (const trace::TrackInfo& track : trace_.tracks)
            threads_ += track.type == trace::Track::Type::kThread ? 1 + track.merged : 0;
    }

    void mark(const CountVotes& count_votes) {
        find_loops_and_waits();
        std::map<WaitSite, WaitHabits> habits;
        for (const auto& [site, votes] : count_votes(disputed_sites())) habits[site] = habits_from(votes);
        std::map<std::pair<NodeId, int>, uint64_t> calls;  // by loop and strength of claim
        for (Wait& wait : waits_) {
            judge(wait, habits_of(wait, habits));
            if (wait.kind != WaitKind::kJoin)
                calls[{contexts_[wait.node].loop, strength_of(wait.claim)}] += tree_[wait.node].sums.calls;
        }
        std::vector<uint64_t> idle_ns(tree_.size());
        for (const Wait& wait : waits_) {
            const CallSums& sums = tree_[wait.node].sums;
            const NodeId loop = contexts_[wait.node].loop;
            uint64_t better_calls = 0;
            for (auto better = calls.upper_bound({loop, strength_of(wait.claim)});
                 better != calls.end() && better->first.first == loop; ++better)
                better_calls += better->second;
            const bool is_outdone =
                better_calls >= kWaitsOfLoop * runs_of(loop) && 2 * better_calls >= sums.calls;
            if (wait.claim == Claim::kNone || is_outdone) continue;
            const bool repeats = sums.calls >= kWaitsOfLoop * runs_of(loop) && wait.kind != WaitKind::kJoin &&
                                 (wait.kind != WaitKind::kSleep || wait.claim == Claim::kCertain);
            const uint64_t most_ns = repeats ? sums.self.blocked_ns : sums.self.idle_ns;
            idle_ns[wait.node] =
                wait.share < 1 ? static_cast<uint64_t>(static_cast<double>(most_ns) * wait.share) : most_ns;
        }
        for (NodeId id = 0; id < tree_.size(); id++)
            tree_[id].sums.total.idle_ns = tree_[id].sums.self.idle_ns = idle_ns[id];
        for (NodeId id = tree_.size(); id-- > 1;)
            tree_[tree_[id].parent].sums.total.idle_ns += tree_[id].sums.total.idle_ns;
    }

private:
    const trace::Name& name_of(NodeId id) const { return trace_.names[tree_[id].name & ~kNameFlags]; }
    uint64_t runs_of(NodeId loop) const {
        return std::max<uint64_t>(loop == CallTree::kRoot ? threads_ : tree_[loop].sums.calls, 1);
    }

    // The outermost known frame decides, since the call that the program made tells more than its internals.
    std::optional<WaitKind> kind_of(NodeId id) const {
        std::optional<WaitKind> kind;
        for (int frame = 0; frame < kFramesOfWait && id != CallTree::kRoot; frame++, id = tree_[id].parent) {
            if (const std::optional<WaitKind> known = wait_kind(name_of(id))) kind = known;
            if (name_of(id).kind != Kind::kSample) break;
        }
        return kind;
    }

    void find_loops_and_waits() {
        for (NodeId id = 1; id < tree_.size(); id++) {
            const CallSums& sums = tree_[id].sums;
            const Kind kind = name_of(id).kind;
            LoopContext& context = contexts_[id] = contexts_[tree_[id].parent];
            if (kind != Kind::kLibrary && kind != Kind::kSample) {
                computing_ns_ += sums.self_ns - sums.self.blocked_ns - sums.self.waiting_ns;
                if (context.iteration == CallTree::kRoot && (sums.calls > 0 || sums.samples == 0))
                    (lasts(id, context.loop) ? context.loop : context.iteration) = id;
                continue;
            }
            if (sums.self.blocked_ns == 0) continue;
            const std::optional<WaitKind> wait = kind_of(id);
            if (wait && wait != WaitKind::kObstacle) waits_.push_back({id, *wait});
        }
    }

    // Whether the node lasts long enough to hold the thread's loop. If its call began before the filter's
    // time range, the node has time but no calls.
    bool lasts(NodeId id, NodeId loop) const {
        const CallSums& sums = tree_[id].sums;
        if (sums.calls > runs_of(loop)) return false;
        const double runs =
            sums.calls > 0 ? static_cast<double>(sums.calls) / static_cast<double>(runs_of(loop)) : 1;
        return loop == CallTree::kRoot ||
               static_cast<double>(sums.total_ns) >=
                   kShareOfLoop * runs * static_cast<double>(tree_[loop].sums.total_ns);
    }

    // The node whose single calls must be read to judge the wait, or the root if the tree's sums are enough.
    NodeId call_to_inspect(const Wait& wait) const {
        const LoopContext context = contexts_[wait.node];
        if (wait.kind == WaitKind::kEvent) return CallTree::kRoot;
        return context.iteration == CallTree::kRoot && wait.kind == WaitKind::kRead ? context.loop
                                                                                    : context.iteration;
    }

    WantedWaits disputed_sites() const {
        std::map<std::pair<NameId, NameId>, double> times;
        for (const Wait& wait : waits_) {
            const CallSums& sums = tree_[wait.node].sums;
            if (const NodeId inspected = call_to_inspect(wait);
                inspected != CallTree::kRoot && name_of(wait.node).kind == Kind::kLibrary)
                times[{name_of(inspected).id, name_of(wait.node).id}] +=
                    static_cast<double>(sums.self.blocked_ns);
        }
        WantedWaits sites;
        for (const auto& [site, time_ns] : times)
            if (time_ns >= kLeastShare * static_cast<double>(tree_[CallTree::kRoot].sums.total_ns))
                sites.insert(site);
        return sites;
    }

    // Habits are filed under the wait's nearest timed caller. The tree also has untimed ones, so each caller
    // is tried in turn.
    const WaitHabits* habits_of(const Wait& wait, const std::map<WaitSite, WaitHabits>& habits) const {
        const NodeId inspected = call_to_inspect(wait);
        if (inspected == CallTree::kRoot) return nullptr;
        for (NodeId id = wait.node; id != inspected;) {
            id = tree_[id].parent;
            const auto found = habits.find({name_of(inspected).id, name_of(wait.node).id, name_of(id).id});
            if (found != habits.end()) return &found->second;
        }
        return nullptr;
    }

    void judge(Wait& wait, const WaitHabits* habits) const {
        const LoopContext context = contexts_[wait.node];
        const CallSums& sums = tree_[wait.node].sums;
        if (wait.kind == WaitKind::kRead && (habits == nullptr || habits->reads_files)) return;
        if (wait.kind == WaitKind::kEvent) {
            wait.claim = Claim::kCertain;
        } else if (context.iteration == CallTree::kRoot) {
            // A single wait beside other threads lets them run, and in a lone thread it delays the program.
            if (sums.calls != 1 || threads_ > 1) wait.claim = Claim::kCertain;
        } else if (habits == nullptr) {
            // An iteration so tiny that it was only counted does no more than fetch work.
            if (tree_[context.iteration].sums.counted_calls > 0 && wait.kind != WaitKind::kSleep)
                wait.claim = Claim::kFetchesWork;
        } else if (habits->paced_share > habits->leading_share ||
                   (wait.kind == WaitKind::kSleep && habits->paced_share > 0)) {
            wait.claim = Claim::kCertain;
            wait.share = habits->paced_share;
        } else if (wait.kind == WaitKind::kSleep) {
            const double each_ns =
                static_cast<double>(sums.self_ns) / static_cast<double>(runs_of(context.loop));
            if (habits->is_whole_iteration && !habits->is_on_main_thread &&
                static_cast<double>(computing_ns_) > kLeastComputing * each_ns)
                wait.claim = Claim::kNap;
        } else if (habits->leading_share > 0 && (sums.calls > 1 || threads_ > 1)) {
            wait.claim = habits->is_whole_iteration ? Claim::kFetchesWork : Claim::kStartsIteration;
            wait.share = habits->leading_share;
        }
    }

    CallTree& tree_;
    const trace::Trace& trace_;
    uint64_t threads_ = 0;
    uint64_t computing_ns_ = 0;
    std::vector<LoopContext> contexts_;  // by node
    std::vector<Wait> waits_;
};

}  // namespace

void find_idle_time(CallTree& tree, const Selection& selection, const CountVotes& count_votes) {
    IdleFinder(tree, selection).mark(count_votes);
}

// Whichever caller the whole run shows to be the iteration, it is among these.
WantedWaits waits_in_dispute(const TimedPaths& paths, const trace::Trace& trace) {
    uint64_t all_ns = 0;
    std::map<std::pair<NameId, NameId>, uint64_t> times;
    for (NodeId id = 1; id < paths.tree.size(); id++) {
        const TimedNode& node = paths.tree[id];
        if (paths.is_top(id)) continue;
        if (paths.is_top(node.parent)) all_ns += node.total_ns;
        const trace::Name& name = trace.names[paths.name(id)];
        if (name.kind != Kind::kLibrary) continue;
        const WaitKind kind = wait_kind(name).value_or(WaitKind::kObstacle);
        if (kind == WaitKind::kObstacle || kind == WaitKind::kEvent) continue;
        for (NodeId caller = node.parent; !paths.is_top(caller); caller = paths.tree[caller].parent)
            times[{paths.name(caller), name.id}] += node.total_ns;
    }
    WantedWaits wanted;
    // Luge's own time is still in the whole here.
    constexpr double kMargin = 4;
    for (const auto& [site, time_ns] : times)
        if (kMargin * static_cast<double>(time_ns) >= kLeastShare * static_cast<double>(all_ns))
            wanted.insert(site);
    return wanted;
}

}  // namespace luge::analysis
