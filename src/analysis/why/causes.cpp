#include "analysis/why/causes.h"

#include <algorithm>
#include <cmath>

#include "analysis/why/evidence.h"
#include "analysis/why/standard_library.h"
#include "trace/arguments.h"

namespace luge::analysis {
namespace {

using trace::Activity;
using Type = Cause::Type;
using SpentIn = Cause::SpentIn;

constexpr NodeId kRoot = StretchProfile::kRoot;
constexpr double kManyTimes = 2;       // the factor by which calls must grow to be the cause
constexpr Nanos kMostOutweighed = 20;  // how many times outside delays may exceed work that matters
constexpr int64_t kSamplesToName = 3;  // the fewest samples for which an untimed function is blamed
// What taking a sample may cost a thread: an interrupt of perf's, or a stop by ptrace.
constexpr Nanos kLongestInterruptNs = 50'000;
constexpr Nanos kLongestStopNs = 250'000;

bool is_main_part(Nanos part, Nanos whole) {
    constexpr double kLeastShare = 0.3;
    return part > 0 && static_cast<double>(part) >= kLeastShare * static_cast<double>(whole);
}

std::optional<Type> wait_type(Activity activity) {
    switch (activity) {
        case Activity::kLock:
            return Type::kLock;
        case Activity::kWait:
        case Activity::kBarrier:
        case Activity::kJoin:
            return Type::kWait;
        case Activity::kInputOutput:
            return Type::kInputOutput;
        case Activity::kSleep:
            return Type::kSleep;
        default:
            return std::nullopt;
    }
}

// Considers each part of the program's extra time as a cause, and keeps the largest. Only then is the largest
// weighed against preemption and Luge's own time.
class CauseFinder {
public:
    CauseFinder(const Evidence& evidence, const TypicalCalls& typical, const StretchProfile& slow,
                bool trusts_short_delays)
        : trace_(evidence.trace),
          typical_(typical),
          slow_(slow),
          tree_(slow.tree),
          usual_(typical.means_for(slow)),
          knows_preemptions_(!slow.unplaced_waiting_ns),
          has_samples_(evidence.has_samples()),
          is_common_(trusts_short_delays && extra_ns(kRoot) < kLeastLocatedNs),
          children_(tree_.size()),
          nodes_(tree_.size()) {}

    Cause find() {
        for (NodeId id = tree_.size(); id-- > 0;) {
            if (tree_[id].is_exact && wait_type(name_of(id).activity)) nodes_[id].waiting_ns = extra_ns(id);
            if (id == kRoot) break;
            nodes_[tree_[id].parent].waiting_ns += nodes_[id].waiting_ns;
            children_[tree_[id].parent].push_back(id);
        }
        for (NodeId id = 0; id < tree_.size(); id++)
            if (tree_[id].is_exact) explain(id);
        // Time that nothing explains was probably a preemption, if the thread had one at about that time.
        if (best_.type == Type::kUnexplained && best_.extra_ns >= kLeastLocatedNs) {
            const Nanos waiting_ns = std::min(best_.extra_ns, slow_.unplaced_waiting_ns.value_or(0));
            best_.extra_ns -= waiting_ns;
            unseen_waiting_ns_ += waiting_ns;
        }
        const Nanos program_ns = extra_ns(kRoot) - unseen_waiting_ns_;
        if (!is_main_part(best_.extra_ns, program_ns)) best_ = spread_work();

        const Times& all = tree_[kRoot].total;
        const Times& usual = usual_[kRoot].total;
        const Nanos preempted_ns =
            std::max<Nanos>(all.preempted_ns - usual.preempted_ns + unseen_waiting_ns_, 0);
        const Nanos luge_ns = std::max<Nanos>(all.luge_ns - usual.luge_ns, 0);
        Cause cause = decide(program_ns, preempted_ns, luge_ns);
        cause.preempted_ns = preempted_ns;
        cause.luge_ns = luge_ns;
        return cause;
    }

private:
    struct Node {
        Nanos waiting_ns = 0;       // extra, in calls that have an activity
        bool is_explained = false;  // with its callees, but for their waits
        bool is_in_wait = false;
    };

    const trace::Name& name_of(NodeId id) const { return trace_.names[tree_[id].name]; }
    Nanos extra_ns(NodeId id) const { return tree_[id].total.program_ns() - usual_[id].total.program_ns(); }

    Cause decide(Nanos program_ns, Nanos preempted_ns, Nanos luge_ns) const {
        const Nanos outside_ns = preempted_ns + luge_ns;
        const Nanos all_ns = program_ns + outside_ns;
        const bool ran_other_calls = best_.type == Type::kOtherCode || best_.type == Type::kMoreCalls;
        // Taking a sample holds the thread up, and a short call shows it.
        const int64_t samples = tree_[kRoot].total.samples;
        if (samples > 0 && !is_common_ &&
            all_ns <= std::min(samples * (knows_preemptions_ ? kLongestInterruptNs : kLongestStopNs),
                               kLeastLocatedNs) &&
            !best_.awaits_thread() && !best_.was_blocked && best_.type != Type::kMoreCalls &&
            !is_main_part(preempted_ns, all_ns))
            return {.type = Type::kLuge, .spent_in = SpentIn::kSampling, .extra_ns = all_ns};

        // An interrupt can pass for a little more work, but not for a wait or for other calls.
        const bool is_unlike_interrupt = best_.is_the_programs() && best_.type != Type::kMoreWork;
        const bool is_located = is_common_ || is_unlike_interrupt || best_.extra_ns >= kLeastLocatedNs;
        if (is_located && is_main_part(best_.extra_ns, program_ns)) {
            if (best_.extra_ns >= std::max(preempted_ns, luge_ns) && is_main_part(best_.extra_ns, all_ns))
                return best_;
            // Without context switches, time that no sample explains may be more of the same preemption.
            const bool is_credible = best_.is_the_programs() || knows_preemptions_;
            const bool is_slow_by_itself = 2 * best_.extra_ns >= usual_[kRoot].total.program_ns();
            // Many short calls bring the cost of their probes with them.
            const bool explains_probes = ran_other_calls && kMostOutweighed * best_.extra_ns >= luge_ns;
            if (is_credible && is_slow_by_itself &&
                matters_beside(best_.extra_ns, explains_probes ? preempted_ns : outside_ns))
                return best_;
        }
        if (preempted_ns >= luge_ns && is_main_part(preempted_ns, all_ns))
            return {.type = Type::kPreempted, .extra_ns = preempted_ns};
        if (is_main_part(luge_ns, all_ns))
            return {.type = Type::kLuge,
                    .spent_in = 2 * luges_waits_ns() > luge_ns ? SpentIn::kUnknown : SpentIn::kProbes,
                    .extra_ns = luge_ns};
        return {.extra_ns = all_ns};
    }

    Nanos luges_waits_ns() const {
        Nanos sum = 0;
        for (NodeId id = 1; id < tree_.size(); id++)
            if (name_of(id).kind == trace::Kind::kLuge) sum += tree_[id].own.luge_ns;
        return sum;
    }

    Cause cause_at(NodeId id, Type type, Nanos extra_ns) const {
        Cause cause{
            .type = type, .extra_ns = extra_ns, .calls = tree_[id].calls, .longest = tree_[id].longest};
        if (id == kRoot) return cause;
        cause.subject = tree_[id].name;
        cause.callers = slow_.callers_of(id);
        cause.typical_calls =
            tree_[id].is_exact && usual_[id].calls > 0 ? usual_[id].calls : typical_.calls_of(tree_[id].name);
        return cause;
    }

    // Goes down from a node for as long as one callee has half of the time.
    template <typename TimeOf>
    NodeId descend(NodeId id, Nanos time_ns, TimeOf time_of) const {
        while (!children_[id].empty()) {
            const NodeId main = std::ranges::max(children_[id], {}, time_of);
            if (2 * time_of(main) < time_ns) break;
            id = main;
        }
        return id;
    }

    // Climbs from an inner frame of a standard library to the one that the program called, but not above
    // `top`.
    NodeId called_by_program(NodeId id, NodeId top) const {
        while (id != top && is_standard(trace_, tree_[id].name) && tree_[id].parent != kRoot &&
               is_standard(trace_, tree_[tree_[id].parent].name))
            id = tree_[id].parent;
        return id;
    }

    // A standard frame such as that of a std::function may only lead back to the program.
    NodeId past_standard_frames(NodeId id) const {
        const auto time_of = [&](NodeId callee) { return extra_ns(callee); };
        for (NodeId at = id; is_standard(trace_, tree_[at].name) && !children_[at].empty();) {
            at = std::ranges::max(children_[at], {}, time_of);
            if (2 * extra_ns(at) < extra_ns(id)) break;
            if (name_of(at).kind == trace::Kind::kFunction && !is_standard(trace_, tree_[at].name)) return at;
        }
        return id;
    }

    // Whether the extra time comes from the number of calls rather than from their length.
    bool has_more_calls(NodeId id, const Cause& cause) const {
        const auto calls = static_cast<double>(cause.calls);
        if (id == kRoot || cause.calls < 2 || cause.typical_calls == 0 ||
            calls < kManyTimes * cause.typical_calls)
            return false;
        // The length of a call that takes a few cycles is lost in the noise.
        constexpr double kLeastKnownCallNs = 2;
        const double call_ns = static_cast<double>(tree_[id].total.program_ns()) / calls;
        const auto usual_ns = static_cast<double>(usual_[id].total.program_ns());
        const double usual_call_ns = usual_ns > 0 ? usual_ns / cause.typical_calls : INFINITY;
        return call_ns < kLeastKnownCallNs || calls / cause.typical_calls >= call_ns / usual_call_ns;
    }

    void explain(NodeId id) {
        Node& node = nodes_[id];
        if (id != kRoot) {
            node.is_explained = nodes_[tree_[id].parent].is_explained;
            node.is_in_wait = nodes_[tree_[id].parent].is_in_wait;
        }
        const trace::Name& name = name_of(id);
        if (node.is_in_wait || name.kind == trace::Kind::kLuge || extra_ns(id) <= 0) return;
        Cause cause = cause_at(id, Type::kMoreCalls, extra_ns(id));
        const bool is_new_code = id != kRoot && typical_.is_rare(name.id);
        if (!node.is_explained && !is_new_code && has_more_calls(id, cause)) {
            node.is_in_wait = true;
            return consider(std::move(cause));
        }
        if (const std::optional<Type> type = wait_type(name.activity)) {
            node.is_in_wait = true;
            cause.type = *type;
            cause.was_blocked = 4 * tree_[id].total.blocked_ns >= cause.extra_ns;
            return explain_wait(id, std::move(cause));
        }
        // To wake another thread takes the kernel's time, and often loses the CPU to that thread.
        if (node.is_explained || name.activity != Activity::kNone) return;
        if (!is_new_code) return explain_direct_time(id);
        node.is_explained = true;
        const NodeId own = past_standard_frames(id);
        consider(cause_at(typical_.is_rare(tree_[own].name) ? own : id, Type::kOtherCode,
                          extra_ns(id) - node.waiting_ns));
    }

    void explain_wait(NodeId id, Cause cause) {
        if (const std::optional<uint64_t> requested =
                number_in(cause.longest.arguments, trace::kRequestedKey);
            requested && cause.type == Type::kSleep) {
            const Nanos late =
                std::clamp<Nanos>(cause.longest.length() - static_cast<Nanos>(*requested), 0, cause.extra_ns);
            unseen_waiting_ns_ += late;
            cause.extra_ns -= late;
        }
        cause.typical_bytes = typical_.median_bytes(tree_[id].name);
        // An interrupt or a stall of the machine lands in a system call as readily as anywhere else.
        const bool moves_more =
            cause.typical_bytes && bytes_moved(cause.longest.arguments) > 2 * *cause.typical_bytes;
        const bool was_busy = cause.extra_ns >= kLeastLocatedNs &&
                              (!has_samples_ || 2 * tree_[id].total.sampled_ns >= cause.extra_ns);
        if (cause.type == Type::kInputOutput && !cause.was_blocked && !moves_more && !was_busy &&
            !typical_.is_rare(tree_[id].name)) {
            cause.type = Type::kUnexplained;
            cause.spent_in = SpentIn::kWithCallees;
        }
        consider(std::move(cause));
    }

    // Explains an exact node's direct time: its own, and that of the callees which are not always timed.
    void explain_direct_time(NodeId top) {
        const Times& direct = tree_[top].direct;
        const Nanos extra = direct.program_ns() - usual_[top].direct.program_ns();
        const Nanos blocked_ns = std::min(direct.blocked_ns - usual_[top].direct.blocked_ns, extra);
        if (blocked_ns > 0) {
            const NodeId id = descend(top, blocked_ns, [&](NodeId callee) {
                return tree_[callee].is_exact ? 0 : tree_[callee].direct.blocked_ns;
            });
            consider(cause_at(called_by_program(id, top), Type::kBlocked, blocked_ns));
        }
        const Nanos work_ns = extra - std::max<Nanos>(blocked_ns, 0);
        if (work_ns <= best_.extra_ns) return;
        const NodeId deepest = descend(top, work_ns, [&](NodeId callee) {
            const StretchProfile::Node& node = tree_[callee];
            const bool is_known = node.direct.samples >= kSamplesToName || 2 * node.timed_ns >= work_ns;
            return !node.is_exact && is_known ? node.direct.work_ns - usual_[callee].direct.work_ns : 0;
        });
        for (NodeId id = deepest; id != top; id = tree_[id].parent) {
            if (std::optional<Cause> cause = more_counted_calls(id, work_ns))
                return consider(std::move(*cause));
        }
        // A loop's own code may take longer than the tiny function that it calls.
        constexpr Nanos kLongestIterationNs = 20;
        for (NodeId id : children_[deepest]) {
            if (tree_[id].is_exact ||
                static_cast<uint64_t>(work_ns / kLongestIterationNs) > tree_[id].weighted_calls)
                continue;
            if (std::optional<Cause> cause = more_counted_calls(id, work_ns)) {
                cause->stands_for_loop = true;
                return consider(std::move(*cause));
            }
        }
        const NodeId id = called_by_program(deepest, top);
        // A stop by ptrace may weigh work from a little before the call.
        const bool did_run = direct.samples >= kSamplesToName && 2 * direct.sampled_ns >= work_ns &&
                             (knows_preemptions_ || work_ns >= kTimeSliceNs);
        Cause cause = cause_at(id, did_run || is_common_ ? Type::kMoreWork : Type::kUnexplained, work_ns);
        const StretchProfile::Node& node = tree_[id];
        cause.spent_in = SpentIn::kWithCallees;
        if (node.own.samples >= kSamplesToName &&
            2 * (node.own.sampled_ns - usual_[id].own.work_ns) >= work_ns)
            cause.spent_in = SpentIn::kOwnCode;
        if (2 * (node.direct.kernel_ns - usual_[id].direct.kernel_ns) >= work_ns)
            cause.spent_in = SpentIn::kKernel;
        consider(std::move(cause));
    }

    std::optional<Cause> more_counted_calls(NodeId id, Nanos work_ns) const {
        const StretchProfile::Node& node = tree_[id];
        Cause cause = cause_at(id, Type::kMoreCalls, work_ns);
        cause.calls = node.weighted_calls;
        cause.is_estimated = true;
        cause.knows_typical_calls = typical_.knows_calls_of(node.name);
        // Only a sighting has a number without a timed call.
        const bool has_number = node.calls == 0 || node.calls >= kLeastChosenCalls;
        return has_number && work_ns >= kLeastLocatedNs && has_more_calls(id, cause) ? std::optional(cause)
                                                                                     : std::nullopt;
    }

    // For when no single node stands out: names the deepest call that has half of the extra work.
    Cause spread_work() const {
        const auto work_of = [&](NodeId id) {
            return id == kRoot || tree_[id].is_exact ? tree_[id].total.work_ns - usual_[id].total.work_ns : 0;
        };
        const Nanos work_ns = work_of(kRoot) - unseen_waiting_ns_;
        if (!knows_preemptions_ && (2 * tree_[kRoot].total.sampled_ns < work_ns || work_ns < kTimeSliceNs))
            return {};
        Cause cause =
            cause_at(called_by_program(descend(kRoot, work_ns, work_of), kRoot), Type::kMoreWork, work_ns);
        cause.spent_in = SpentIn::kWithCallees;
        return cause;
    }

    void consider(Cause cause) {
        if (cause.extra_ns > best_.extra_ns) best_ = std::move(cause);
    }

    const trace::Trace& trace_;
    const TypicalCalls& typical_;
    const StretchProfile& slow_;
    const PathTree<StretchProfile::Node>& tree_;
    const std::vector<TypicalCalls::Mean> usual_;
    const bool knows_preemptions_;
    const bool has_samples_;
    const bool is_common_;  // a short delay that is no interrupt
    std::vector<std::vector<NodeId>> children_;
    std::vector<Node> nodes_;
    Nanos unseen_waiting_ns_ = 0;  // for a CPU, which the profile has as the program's time
    Cause best_;
};

}  // namespace

Cause cause_of(const Evidence& evidence, const TypicalCalls& typical, const StretchProfile& slow,
               bool trusts_short_delays) {
    return CauseFinder(evidence, typical, slow, trusts_short_delays).find();
}

bool matters_beside(Nanos program_ns, Nanos outside_ns) {
    return program_ns >= std::min(outside_ns, kTimeSliceNs) ||
           (program_ns >= kLeastLocatedNs && kMostOutweighed * program_ns >= outside_ns);
}

}  // namespace luge::analysis
