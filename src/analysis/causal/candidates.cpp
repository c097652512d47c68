#include "analysis/causal/candidates.h"

#include <algorithm>

#include "analysis/causal/team_waits.h"
#include "analysis/profile/wait_kinds.h"

namespace luge::analysis::causal {
namespace {

using trace::Kind;

constexpr double kLeastShare = 0.005;
// Of a function's work, what lies in its own code, in libraries, and in callees that it shares with others.
constexpr double kLeastOwnShare = 0.1;
// A callee is shared unless one caller has this much of its work.
constexpr double kSoleCallersShare = 0.9;

bool waits_for_others(const trace::Name& name) {
    return name.kind == Kind::kMpi || TeamWaits::is_wait(name.meaning);
}

// Time on the CPU or a device, asleep, and waiting for a disk.
double work_of(const trace::Name& name, const CallSums& sums, double disk_share) {
    if (waits_for_others(name) || (name.kind == Kind::kGpu && sums.self.known_ns() > 0)) return 0;
    const double kept = wait_kind(name) == WaitKind::kSleep              ? 1
                        : name.activity == trace::Activity::kInputOutput ? disk_share
                                                                         : 0;
    return static_cast<double>(sums.self_ns - sums.self.waiting_ns) -
           (1 - kept) * static_cast<double>(sums.self.blocked_ns);
}

// Of the time in calls for input and output. The profile does not tell a file from a pipe.
double share_at_disks(const CallTree& tree, const Dependencies& found) {
    double disk_ns = 0;
    for (const Wait& wait : found.waits)
        if (wait.via == Via::kDisk) disk_ns += static_cast<double>(found.excerpts.within(wait.from, wait.to));
    double all_ns = 1;
    for (NodeId id = 1; id < tree.size(); id++)
        if (found.trace.names[tree[id].name].activity == trace::Activity::kInputOutput)
            all_ns += static_cast<double>(tree[id].sums.self_ns);
    return std::min(disk_ns / found.excerpts.share() / all_ns, 1.0);
}

bool can_be_faster(const trace::Name& name) {
    return name.role == trace::Role::kCall && name.kind != Kind::kLuge && name.kind != Kind::kSched &&
           name.kind != Kind::kMpi && (name.kind != Kind::kOpenmp || name.meaning == trace::Meaning::kTask) &&
           name.meaning != trace::Meaning::kUnattributed;
}

struct Work {
    double all_ns = 0;
    double own_ns = 0;
    double in_libraries_ns = 0;
    double in_goal_ns = 0;  // within the calls whose latency is the goal
};

std::vector<Work> work_by_name(const CallTree& tree, const trace::Trace& trace, const Goal& goal,
                               double disk_share) {
    std::vector<Work> work(trace.names.size());
    std::vector<double> below(tree.size());
    // Of that, what never comes back to the program's functions.
    std::vector<double> in_libraries(tree.size());
    for (NodeId id = tree.size(); id-- > 1;) {
        const double own_ns = work_of(trace.names[tree[id].name], tree[id].sums, disk_share);
        work[tree[id].name].own_ns += own_ns;
        below[tree[id].parent] += below[id] += own_ns;
        const Kind kind = trace.names[tree[id].name].kind;
        in_libraries[id] = kind == Kind::kLibrary || kind == Kind::kSample ? in_libraries[id] + own_ns : 0;
        in_libraries[tree[id].parent] += in_libraries[id];
    }
    std::map<std::pair<NameId, NameId>, double> edges;
    std::vector<NameId> path;
    std::vector<uint32_t> open_calls(work.size());
    std::vector<bool> is_in_goal(tree.size());
    tree.walk([&](NodeId id, uint32_t depth) {
        for (; path.size() > depth; path.pop_back()) open_calls[path.back()]--;
        const NameId name = tree[id].name;
        is_in_goal[id] =
            is_in_goal[tree[id].parent] || (goal.kind() == Goal::Kind::kLatency && goal.has(name));
        if (open_calls[name]++ == 0 && below[id] > 0) {
            work[name].all_ns += below[id];
            work[name].in_goal_ns += is_in_goal[id] ? below[id] : 0;
            work[name].in_libraries_ns += in_libraries[id];
            const trace::Name& caller = trace.names[depth > 0 ? path.back() : name];
            const bool enters_library = trace.names[name].module != caller.module;
            if (enters_library) work[caller.id].own_ns += in_libraries[id];
            const double rest_ns = (caller.kind == Kind::kSample ? in_libraries[id] : below[id]) -
                                   (enters_library ? in_libraries[id] : 0);
            if (depth > 0) edges[{caller.id, name}] += rest_ns;
        }
        path.push_back(name);
    });
    for (const auto& [names, time_ns] : edges) {
        const auto [caller, callee] = names;
        if (time_ns < kSoleCallersShare * work[callee].all_ns) work[caller].own_ns += time_ns;
    }
    return work;
}

}  // namespace

std::vector<NameId> choose_candidates(const Profile& profile, const Selection& names, const Goal& goal,
                                      const Dependencies& found) {
    const trace::Trace& trace = names.trace();
    const std::vector<Work> work =
        work_by_name(profile.tree, trace, goal, share_at_disks(profile.tree, found));
    // A server may be idle for most of its run, and its requests a small part of its work.
    const double run_ns =
        std::clamp(std::ranges::max(work, {}, &Work::all_ns).all_ns, 1.0, static_cast<double>(trace.end + 1));
    const double goal_ns = std::max(std::ranges::max(work, {}, &Work::in_goal_ns).in_goal_ns, 1.0);
    auto share_of = [&](NameId name) {
        return std::max(work[name].all_ns / run_ns, work[name].in_goal_ns / goal_ns);
    };
    std::vector<NameId> chosen;
    for (const trace::Name& name : trace.names) {
        const auto [all_ns, own_ns, in_libraries_ns, in_goal_ns] = work[name.id];
        const bool leads_to_program = name.kind == Kind::kSample && 2 * in_libraries_ns < all_ns;
        const bool stands_out = share_of(name.id) >= kLeastShare && !wait_kind(name) && !leads_to_program &&
                                (name.is_phase() || own_ns >= kLeastOwnShare * all_ns);
        if (names.has_name(name.id) && can_be_faster(name) && (stands_out || !names.filter().only.empty()))
            chosen.push_back(name.id);
    }
    std::ranges::stable_sort(chosen, std::greater(), share_of);
    chosen.resize(std::min(chosen.size(), kMostCandidates));
    return chosen;
}

}  // namespace luge::analysis::causal
