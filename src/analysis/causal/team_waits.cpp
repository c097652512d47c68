#include "analysis/causal/team_waits.h"

namespace luge::analysis::causal {
namespace {

using trace::Meaning;

bool is_barrier(Meaning meaning) {
    return meaning == Meaning::kTeamBarrier || meaning == Meaning::kImplicitBarrier;
}

}  // namespace

bool TeamWaits::is_wait(Meaning meaning) {
    return is_barrier(meaning) || meaning == Meaning::kTaskWait || meaning == Meaning::kLockWait ||
           meaning == Meaning::kTurnWait;
}

void TeamWaits::add(const Call& call, Meaning meaning) {
    Thread& thread = threads_[call.track];
    while (!thread.shares.empty() && thread.shares.back().first <= call.start) thread.shares.pop_back();
    const Key key{found_.trace.tracks[call.track].process, number_in(call, "region").value_or(0)};
    if (meaning == Meaning::kRegion) return add_region(call, key);
    if (meaning == Meaning::kShare) return add_share(call, key, thread);
    const auto team = thread.shares.empty() ? teams_.end() : teams_.find(thread.shares.back().second);
    if (meaning == Meaning::kTask) {
        thread.task_end = std::max(thread.task_end, call.end);
        if (thread.shares.empty()) thread.idle_since = thread.task_end;
        if (team != teams_.end()) team->second.round.put_off(call.track, call.end);
    } else if (is_barrier(meaning)) {
        if (team != teams_.end())
            team->second.round.add({call.track, call.start, call.end, Via::kTeam}, found_);
    } else if (is_wait(meaning)) {
        found_.settle_at(call.end, [this, &thread, wait = Wait{call.track, call.start, call.end}]() mutable {
            if (thread.task_end <= wait.to) wait.from = std::max(wait.from, thread.task_end);
            found_.add(wait);
        });
    }
}

void TeamWaits::add_region(const Call& call, const Key& key) {
    teams_[key] = {{call.track, call.start}, call.end};
    found_.settle_at(call.end, [this, key, end = call.end] {
        auto entry = teams_.extract(key);
        if (!entry) return;
        Team& team = entry.mapped();
        team.round.close(found_);
        for (Point& point : team.share_ends) point.time = std::min(point.time, end);
        const Nanos from =
            std::clamp(threads_[team.start.track].task_end, std::min(team.own_share_end, end), end);
        if (!team.share_ends.empty()) found_.add({team.start.track, from, end, Via::kTeam}, team.share_ends);
    });
}

void TeamWaits::add_share(const Call& call, const Key& key, Thread& thread) {
    thread.shares.emplace_back(call.end, key);
    const auto team = teams_.find(key);
    if (team == teams_.end()) return;
    if (call.track == team->second.start.track) {
        team->second.own_share_end = call.end;
        return;
    }
    team->second.share_ends.push_back({call.track, call.end});
    const Nanos from = std::clamp(thread.idle_since,
                                  std::min(found_.trace.tracks[call.track].start, call.start), call.start);
    found_.add({call.track, from, call.start, Via::kTeam}, {&team->second.start, 1});
    thread.idle_since = call.end;
}

}  // namespace luge::analysis::causal
