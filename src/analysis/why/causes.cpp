#include "analysis/why/causes.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "trace/arguments.h"

namespace luge::analysis {
namespace {

using trace::Activity;
using Type = Cause::Type;

constexpr double kRareShare = 0.1;        // of the typical calls, for code that they are said not to run
constexpr double kManyTimes = 2;          // as many calls, for that to be the cause
constexpr double kLeastCauseShare = 0.3;  // of the extra time
// An interrupt takes less, and says nothing about the function that it lands in.
constexpr Nanos kLeastLocatedNs = 300'000;

std::optional<uint64_t> number_in(std::span<const trace::Argument> arguments, std::string_view key) {
    const trace::Argument* found = trace::find_argument(arguments, key);
    const double value = found != nullptr ? trace::value_number(found->value) : -1;
    return value >= 0 && value < 0x1p63 ? std::optional(static_cast<uint64_t>(value)) : std::nullopt;
}

std::optional<Type> wait_type(Activity activity) {
    switch (activity) {
        case Activity::kLock:
            return Type::kLock;
        case Activity::kWait:
        case Activity::kMeet:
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

}  // namespace

// Offers each part of the extra time as a cause, and keeps the largest.
class CauseFinder {
public:
    CauseFinder(const TypicalCalls& typical, const StretchProfile& slow)
        : typical_(typical),
          names_(typical.trace_.names),
          slow_(slow),
          tree_(slow.tree),
          nodes_(tree_.size()) {}

    Cause find(NameId own_name) {
        own_name_ = own_name;
        measure();
        const Node& root = nodes_[CallTree::kRoot];
        const double usually_preempted =
            typical_.count_ > 0 ? static_cast<double>(typical_.sum_.facts[0].off_cpu.preempted_ns) /
                                      static_cast<double>(typical_.count_)
                                : 0;
        const Nanos preempted = slow_.facts[0].off_cpu.preempted_ns - std::llround(usually_preempted);
        for (NodeId id = 0; id < tree_.size(); id++) explain(id);
        offer({.type = Type::kPreempted, .extra_ns = preempted + woke_late_ns_});
        offer({.type = Type::kLuge, .extra_ns = root.luge_ns});

        const Nanos extra = root.extra_ns + root.luge_ns + preempted;
        const bool is_main_part =
            static_cast<double>(best_.extra_ns) >= kLeastCauseShare * static_cast<double>(extra);
        if (!is_main_part || (best_.type == Type::kUnexplained && best_.extra_ns < kLeastLocatedNs))
            return {.extra_ns = extra, .is_located = false};
        return best_;
    }

private:
    struct Node {
        std::optional<NodeId> typical;
        Nanos luge_ns = 0;
        Nanos extra_ns = 0;  // over a typical call's, without preemption and Luge's waits
        Nanos extra_in_callees_ns = 0;
        Nanos waiting_ns = 0;  // in calls that have an activity
        Nanos blocked_in_callees_ns = 0;
        bool is_explained = false;  // with its callees, but for their waits
        bool is_in_wait = false;
    };

    NameId name_of(NodeId id) const { return id == CallTree::kRoot ? own_name_ : tree_[id].name; }
    bool is_demoted(NameId name) const { return typical_.counted_calls_[name] > 0; }
    Nanos running_ns(NodeId id) const {
        return static_cast<Nanos>(tree_[id].total_ns) - slow_.facts[id].off_cpu.preempted_ns;
    }

    // A demoted function is in the typical calls only until it was demoted.
    double typical_share(NodeId id, double sum) const {
        const uint64_t among = is_demoted(name_of(id))
                                   ? typical_.callers_by_node_[nodes_[id].typical.value_or(0)]
                                   : typical_.count_;
        return sum / static_cast<double>(std::max<uint64_t>(among, 1));
    }

    void measure() {
        if (typical_.count_ > 0) nodes_[CallTree::kRoot].typical = CallTree::kRoot;
        for (NodeId id = 1; id < tree_.size(); id++) {
            const std::optional<NodeId> parent = nodes_[tree_[id].parent].typical;
            const auto found =
                parent ? typical_.children_.find({*parent, tree_[id].name}) : typical_.children_.end();
            if (found != typical_.children_.end()) nodes_[id].typical = found->second;
        }
        for (NodeId id = tree_.size(); id-- > 0;) {
            Node& node = nodes_[id];
            if (names_[name_of(id)].kind == trace::Kind::kLuge) node.luge_ns = running_ns(id);
            node.extra_ns = running_ns(id) - node.luge_ns;
            if (const std::optional<NodeId> usual = node.typical) {
                const auto usual_ns = static_cast<Nanos>(typical_.sum_.tree[*usual].total_ns) -
                                      typical_.sum_.facts[*usual].off_cpu.preempted_ns;
                node.extra_ns -= std::llround(typical_share(id, static_cast<double>(usual_ns)));
            }
            if (wait_type(names_[name_of(id)].activity)) node.waiting_ns = node.extra_ns;
            if (id == CallTree::kRoot) break;
            Node& parent = nodes_[tree_[id].parent];
            parent.luge_ns += node.luge_ns;
            parent.extra_in_callees_ns += node.extra_ns;
            parent.waiting_ns += node.waiting_ns;
            parent.blocked_in_callees_ns += slow_.facts[id].off_cpu.blocked_ns;
        }
    }

    double typical_calls_of(NameId name) const {
        const auto found = typical_.by_name_.find(name);
        if (found == typical_.by_name_.end())
            return static_cast<double>(typical_.counted_calls_[name]) /
                   static_cast<double>(std::max<uint64_t>(typical_.all_calls_, 1));
        return static_cast<double>(found->second.calls) /
               static_cast<double>(is_demoted(name) ? found->second.callers : typical_.count_);
    }

    bool is_rare(NameId name) const {
        const auto found = typical_.by_name_.find(name);
        const uint64_t callers = found != typical_.by_name_.end() ? found->second.callers : 0;
        return !is_demoted(name) && typical_.count_ > 0 &&
               static_cast<double>(callers) < kRareShare * static_cast<double>(typical_.count_);
    }

    Cause cause_at(NodeId id, Type type, Nanos extra_ns) const {
        Cause cause{
            .type = type, .extra_ns = extra_ns, .calls = tree_[id].calls, .longest = slow_.facts[id].longest};
        if (id == CallTree::kRoot) return cause;
        cause.subject = tree_[id].name;
        cause.typical_calls = typical_calls_of(tree_[id].name);
        if (const std::optional<NodeId> usual = nodes_[id].typical)
            cause.typical_calls = typical_share(id, static_cast<double>(typical_.sum_.tree[*usual].calls));
        for (NodeId caller = tree_[id].parent; caller != CallTree::kRoot; caller = tree_[caller].parent)
            cause.callers.insert(cause.callers.begin(), tree_[caller].name);
        return cause;
    }

    // Whether the extra time comes from the number of calls rather than from their length.
    bool has_more_calls(NodeId id, const Cause& cause) const {
        const auto calls = static_cast<double>(cause.calls);
        if (id == CallTree::kRoot || cause.calls < 2 || cause.typical_calls == 0 ||
            calls < kManyTimes * cause.typical_calls)
            return false;
        const auto usual_ns = static_cast<double>(running_ns(id) - nodes_[id].luge_ns - nodes_[id].extra_ns);
        const double usual_call_ns = nodes_[id].typical ? usual_ns / cause.typical_calls : INFINITY;
        return calls / cause.typical_calls >= static_cast<double>(running_ns(id)) / calls / usual_call_ns;
    }

    void explain(NodeId id) {
        Node& node = nodes_[id];
        if (id != CallTree::kRoot) {
            node.is_explained = nodes_[tree_[id].parent].is_explained;
            node.is_in_wait = nodes_[tree_[id].parent].is_in_wait;
        }
        const trace::Name& name = names_[name_of(id)];
        if (node.is_in_wait || name.kind == trace::Kind::kLuge || node.extra_ns <= 0) return;
        Cause cause = cause_at(id, Type::kMoreCalls, node.extra_ns);
        const bool is_new_code = id != CallTree::kRoot && is_rare(name.id);
        if (!node.is_explained && !is_new_code && has_more_calls(id, cause)) {
            node.is_in_wait = true;
            return offer(std::move(cause));
        }
        if (const std::optional<Type> type = wait_type(name.activity)) {
            node.is_in_wait = true;
            cause.type = *type;
            cause.was_blocked = 4 * slow_.facts[id].off_cpu.blocked_ns >= node.extra_ns;
            return explain_wait(name, std::move(cause));
        }
        // To wake another thread takes the kernel's time, and often loses the CPU to that thread.
        if (node.is_explained || name.activity != Activity::kNone) return;
        if (is_new_code) {
            node.is_explained = true;
            return offer(cause_at(id, Type::kOtherCode, node.extra_ns - node.waiting_ns));
        }
        explain_own_time(id);
    }

    void explain_wait(const trace::Name& name, Cause cause) {
        const std::vector<trace::Argument> arguments = trace::read_arguments(cause.longest.arguments);
        if (const std::optional<uint64_t> requested = number_in(arguments, trace::kRequestedKey);
            requested && cause.type == Type::kSleep) {
            const Nanos late = std::clamp<Nanos>(
                cause.longest.to - cause.longest.from - static_cast<Nanos>(*requested), 0, cause.extra_ns);
            woke_late_ns_ += late;
            cause.extra_ns -= late;
        }
        if (const auto usual = typical_.by_name_.find(name.id);
            usual != typical_.by_name_.end() && !usual->second.bytes.empty() && !is_rare(name.id)) {
            std::vector<uint64_t> bytes = usual->second.bytes;
            const auto middle = bytes.begin() + static_cast<ptrdiff_t>(bytes.size() / 2);
            std::ranges::nth_element(bytes, middle);
            cause.typical_bytes = *middle;
        }
        // An interrupt lands in a system call as readily as anywhere else.
        const bool moves_more =
            cause.typical_bytes && bytes_moved(cause.longest.arguments) > 2 * *cause.typical_bytes;
        if (cause.type == Type::kInputOutput && !cause.was_blocked && !moves_more && !is_rare(name.id) &&
            cause.extra_ns < kLeastLocatedNs)
            cause.type = Type::kUnexplained;
        offer(std::move(cause));
    }

    void explain_own_time(NodeId id) {
        const StretchProfile::Facts& facts = slow_.facts[id];
        const Nanos own_ns = nodes_[id].extra_ns - nodes_[id].extra_in_callees_ns;
        const Nanos blocked_ns =
            std::min(facts.off_cpu.blocked_ns - nodes_[id].blocked_in_callees_ns, own_ns);
        offer(cause_at(id, Type::kBlocked, blocked_ns));
        Cause cause = cause_at(id, Type::kUnexplained, own_ns - std::max<Nanos>(blocked_ns, 0));
        // The recorder looks only now and then, so it sees a part of the time at best.
        const Sighted& seen = facts.stuck.length > facts.calling.length ? facts.stuck : facts.calling;
        if (seen.length > 0 && seen.length >= cause.extra_ns / 5) {
            if (cause.subject) cause.callers.push_back(*cause.subject);
            cause.subject = seen.name;
            cause.is_counted = true;
            cause.calls = &seen == &facts.stuck ? 1
                                                : std::llround(static_cast<double>(seen.calls) /
                                                               static_cast<double>(seen.length) *
                                                               static_cast<double>(cause.extra_ns));
            cause.typical_calls = typical_calls_of(seen.name);
            if (cause.calls > 1 && static_cast<double>(cause.calls) >= kManyTimes * cause.typical_calls)
                cause.type = Type::kMoreCalls;
        }
        offer(std::move(cause));
    }

    void offer(Cause cause) {
        if (cause.extra_ns > best_.extra_ns) best_ = std::move(cause);
    }

    const TypicalCalls& typical_;
    const std::vector<trace::Name>& names_;
    const StretchProfile& slow_;
    const CallTree& tree_;
    NameId own_name_ = 0;
    std::vector<Node> nodes_;
    Nanos woke_late_ns_ = 0;
    Cause best_;
};

void TypicalCalls::add(const StretchProfile& profile) {
    count_++;
    sum_.merge(profile);
    callers_by_node_.resize(sum_.tree.size());
    std::set<NameId> called;
    std::vector<NodeId> ours(profile.tree.size(), CallTree::kRoot);
    callers_by_node_[CallTree::kRoot]++;
    for (NodeId id = 1; id < profile.tree.size(); id++) {
        const CallTree::Node& node = profile.tree[id];
        ours[id] = children_[{ours[node.parent], node.name}] = sum_.child(ours[node.parent], node.name);
        callers_by_node_[ours[id]]++;
        OfName& of_name = by_name_[node.name];
        of_name.callers += called.insert(node.name).second;
        of_name.calls += node.calls;
        if (const std::optional<uint64_t> bytes = bytes_moved(profile.facts[id].longest.arguments))
            of_name.bytes.push_back(*bytes);
    }
}

Cause TypicalCalls::cause_of(const StretchProfile& slow, NameId own_name) const {
    return CauseFinder(*this, slow).find(own_name);
}

std::optional<uint64_t> bytes_moved(std::string_view arguments) {
    const std::vector<trace::Argument> all = trace::read_arguments(arguments);
    const std::optional<uint64_t> asked = number_in(all, trace::kBytesKey);
    const std::optional<uint64_t> result = number_in(all, trace::kResultKey);
    const bool has_buffers = trace::find_argument(all, "buffers") != nullptr;
    return result > 0U && (asked || has_buffers) ? result : asked;
}

}  // namespace luge::analysis
