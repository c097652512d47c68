// Calls come in the order of their starts, and each knows its end. So a call moves its whole duration at once
// from what the call around it stands for to what it stands for itself.
#include "analysis/imbalance.h"

#include <algorithm>
#include <deque>
#include <map>
#include <memory>

#include "analysis/call_stream.h"
#include "analysis/unrecorded.h"
#include "trace/team_place.h"

namespace luge::analysis {
namespace {

using trace::Meaning;

bool is_barrier(Meaning meaning) {
    return meaning == Meaning::kTeamBarrier || meaning == Meaning::kImplicitBarrier;
}

using Account = Nanos TeamTimes::*;

Account account_of(Meaning meaning) {
    return is_barrier(meaning)                                              ? &TeamTimes::barrier_wait
           : meaning == Meaning::kTaskWait                                  ? &TeamTimes::task_wait
           : meaning == Meaning::kLockWait || meaning == Meaning::kTurnWait ? &TeamTimes::lock_wait
                                                                            : &TeamTimes::work;
}

bool is_team_event(Meaning meaning) {
    return meaning == Meaning::kRegion || meaning == Meaning::kShare || meaning == Meaning::kTask ||
           meaning == Meaning::kTurnEnd || account_of(meaning) != &TeamTimes::work;
}

// A thread's stay at one barrier, which tasks may interrupt.
struct Stay {
    Nanos busy_until = 0;
    Nanos wait = 0;
};

// A thread's wait for an iteration of an ordered loop.
struct Turn {
    std::optional<uint64_t> iteration;
    Nanos start = 0;
    Nanos end = 0;
};

struct Share {
    TeamMember member;
    std::optional<Stay> at_barrier;  // the team's latest
    std::optional<Turn> turn;        // its latest
    Stay after_end;                  // from the share's end to the region's
};

// One run of a region.
struct Team {
    NameId region = 0;
    Nanos start = 0;
    Nanos end = 0;
    std::deque<Share> shares;

    // Charges the waits at the latest barrier to the thread that was busy longest.
    void settle_barrier() {
        Share* last = nullptr;
        Stay latest;
        Nanos waits = 0;
        for (Share& share : shares) {
            const std::optional<Stay> stay = std::exchange(share.at_barrier, std::nullopt);
            if (!stay) continue;
            waits += stay->wait;
            if (last != nullptr && stay->busy_until < latest.busy_until) continue;
            last = &share;
            latest = *stay;
        }
        if (last == nullptr || shares.size() < 2) return;
        last->member.last_arrivals++;
        last->member.caused_wait += waits - latest.wait;
    }

    // Charges the waits for an iteration to the thread that has just got far enough with it.
    void end_turn(Share& late, std::optional<uint64_t> iteration, Nanos time) {
        Nanos waits = 0;
        for (Share& share : shares) {
            if (!share.turn || share.turn->iteration != iteration || share.turn->end < time) continue;
            waits += share.turn->end - share.turn->start;
            share.turn.reset();
        }
        late.member.late_turns += waits > 0;
        late.member.caused_wait += waits;
    }
};

// An open call on a thread.
struct Scope {
    Nanos end = 0;
    std::shared_ptr<Share> share;  // which keeps its team; null between a region and its share
    Team* team = nullptr;
    Account account = &TeamTimes::work;
    bool is_after_end = false;
};

class Accounts {
public:
    explicit Accounts(const Selection& chosen)
        : chosen_(chosen), unrecorded_(unrecorded_by_track(chosen.trace(), trace::Kind::kOpenmp)) {}

    bool has_teams() const { return !teams_.empty(); }

    void add(Meaning meaning, const Call& call, bool is_chosen) {
        while (!keys_by_end_.empty() && keys_by_end_.begin()->first < call.start) close_earliest();
        if (call.lane >= scopes_.size()) scopes_.resize(call.lane + 1);
        std::vector<Scope>& scopes = scopes_[call.lane];
        while (!scopes.empty() && scopes.back().end <= call.start) scopes.pop_back();
        if (meaning == Meaning::kRegion) {
            if (is_chosen) open_team(call);
            scopes.push_back({call.end});
        } else if (meaning == Meaning::kShare) {
            open_share(call, scopes);
        } else if (!scopes.empty() && scopes.back().share) {
            const Scope& around = scopes.back();
            if (meaning == Meaning::kTurnEnd)
                around.team->end_turn(*around.share, trace::TeamPlace(call.arguments).iteration, call.start);
            else
                scopes.push_back(enter(meaning, call, around));
        }
    }

    std::vector<TeamMember> finish() {
        while (has_teams()) close_earliest();
        std::vector<TeamMember> members;
        members.reserve(members_.size());
        for (const auto& [key, member] : members_) members.push_back(member);
        return members;
    }

private:
    using Key = std::pair<trace::ProcessId, uint64_t>;

    trace::ProcessId process_of(const Call& call) const { return chosen_.trace().tracks[call.track].process; }

    void open_team(const Call& call) {
        const Key key{process_of(call), trace::TeamPlace(call.arguments).region.value_or(0)};
        if (teams_.try_emplace(key, std::make_shared<Team>(Team{call.name, call.start, call.end})).second)
            keys_by_end_.emplace(call.end, key);
    }

    void open_share(const Call& call, std::vector<Scope>& scopes) {
        const trace::TeamPlace place(call.arguments);
        const auto found = teams_.find({process_of(call), place.region.value_or(0)});
        if (found == teams_.end()) return scopes.push_back({call.end});
        Team& team = *found->second;
        const Nanos end = std::min(call.end, team.end);
        const std::shared_ptr<Share> share(found->second, &team.shares.emplace_back());
        share->member = {
            team.region,
            process_of(call),
            place.thread,
            call.track,
            1,
            {call.start - team.start, end - call.start - unrecorded_[call.track].within(call.start, end),
             team.end - end}};
        share->after_end = {end, team.end - end};
        scopes.push_back({team.end, share, &team, &TeamTimes::barrier_wait, true});
        scopes.push_back({end, share, &team});
    }

    Scope enter(Meaning meaning, const Call& call, const Scope& around) const {
        Scope scope{std::min(call.end, around.end), around.share, around.team, account_of(meaning)};
        Share& share = *scope.share;
        const Nanos duration = scope.end - call.start;
        // A wait that began before a pause goes on through it, but what looks like work there may be waits.
        auto part_for = [&](Account account) {
            return account == &TeamTimes::work
                       ? duration - unrecorded_[call.track].within(call.start, scope.end)
                       : duration;
        };
        share.member.times.*around.account -= part_for(around.account);
        share.member.times.*scope.account += part_for(scope.account);
        if (meaning == Meaning::kTurnWait)
            share.turn = {trace::TeamPlace(call.arguments).iteration, call.start, scope.end};
        if (around.account == &TeamTimes::barrier_wait && (around.is_after_end || share.at_barrier)) {
            Stay& stay = around.is_after_end ? share.after_end : *share.at_barrier;
            stay = {scope.end, stay.wait - duration};
        }
        if (is_barrier(meaning)) {
            // Nobody leaves a barrier before all have come to it.
            if (share.at_barrier) scope.team->settle_barrier();
            share.at_barrier = {call.start, duration};
        }
        return scope;
    }

    void close_earliest() {
        const auto earliest = teams_.find(keys_by_end_.begin()->second);
        Team& team = *earliest->second;
        // On libomp, a worker's stay at the last barrier is what follows its share.
        for (Share& share : team.shares) {
            if (share.at_barrier)
                share.at_barrier->wait += share.after_end.wait;
            else
                share.at_barrier = share.after_end;
        }
        team.settle_barrier();
        for (const Share& share : team.shares) add_member(share.member);
        teams_.erase(earliest);
        keys_by_end_.erase(keys_by_end_.begin());
    }

    void add_member(const TeamMember& run) {
        const auto [found, is_new] = members_.try_emplace({run.region, run.process, run.thread_num}, run);
        if (is_new) return;
        TeamMember& sum = found->second;
        if (sum.track != run.track) sum.track.reset();
        sum.runs++;
        for (Account account : {&TeamTimes::startup, &TeamTimes::work, &TeamTimes::barrier_wait,
                                &TeamTimes::task_wait, &TeamTimes::lock_wait})
            sum.times.*account += run.times.*account;
        sum.last_arrivals += run.last_arrivals;
        sum.late_turns += run.late_turns;
        sum.caused_wait += run.caused_wait;
    }

    const Selection& chosen_;
    const std::vector<Stretches> unrecorded_;  // by track
    std::map<Key, std::shared_ptr<Team>> teams_;
    std::multimap<Nanos, Key> keys_by_end_;
    std::vector<std::vector<Scope>> scopes_;  // by lane
    std::map<std::tuple<NameId, trace::ProcessId, uint64_t>, TeamMember> members_;
};

// The members come with those of one region and process together.
void rank_members(std::vector<TeamMember>& members) {
    using Key = std::pair<NameId, trace::ProcessId>;
    std::map<Key, TeamMember*> awaited;
    std::map<Key, Nanos> lengths;
    for (TeamMember& member : members) {
        const Key key{member.region, member.process};
        lengths[key] = std::max(lengths[key], member.times.all());
        TeamMember*& most = awaited[key];
        if (member.caused_wait > (most != nullptr ? most->caused_wait : 0)) most = &member;
    }
    for (const auto& [key, member] : awaited)
        if (member != nullptr) member->is_awaited = true;
    std::ranges::stable_sort(members, std::greater(), [&](const TeamMember& member) {
        return lengths[{member.region, member.process}];
    });
}

}  // namespace

std::vector<TeamMember> find_imbalance(const Selection& chosen) {
    const trace::Trace& trace = chosen.trace();
    const Filter& filter = chosen.filter();
    if (std::ranges::count(trace.names, Meaning::kRegion, &trace::Name::meaning) == 0) return {};

    Filter needed{.only = filter.under, .processes = filter.processes, .from = filter.from};
    for (const trace::Name& name : trace.names)
        if (is_team_event(name.meaning)) needed.only_ids.push_back(name.id);
    const Selection selection(trace, std::move(needed), Selection::Ends::kEverywhere);
    CallStream stream(selection, "Reading the trace");
    auto is_root = [&](const CallStream::OpenCall& caller) { return chosen.is_root(caller.name); };
    // The other threads of a team are outside the call that has the value.
    std::set<std::pair<trace::TrackId, Nanos>> matched;
    if (!filter.where.empty()) {
        CallStream calls(chosen);
        while (const Call* call = calls.next())
            if (trace.names[call->name].meaning == Meaning::kRegion)
                matched.emplace(call->track, call->start);
    }
    Accounts accounts(chosen);
    while (const Call* call = stream.next()) {
        const Meaning meaning = trace.names[call->name].meaning;
        if (!is_team_event(meaning) || !call->begins) continue;
        const bool is_late = filter.to && call->start >= *filter.to;
        if (is_late && !accounts.has_teams()) break;
        const bool is_chosen = meaning == Meaning::kRegion && !is_late && chosen.has_name(call->name) &&
                               call->duration() >= filter.min_duration &&
                               (filter.where.empty() || matched.contains({call->track, call->start})) &&
                               (filter.under.empty() || chosen.is_root(call->name) ||
                                std::ranges::any_of(stream.callers(), is_root));
        accounts.add(meaning, *call, is_chosen);
    }
    std::vector<TeamMember> members = accounts.finish();
    rank_members(members);
    if (!filter.threads.empty()) {
        std::erase_if(members, [&](const TeamMember& member) {
            return !member.track || !chosen.has_track(*member.track);
        });
    }
    return members;
}

}  // namespace luge::analysis
