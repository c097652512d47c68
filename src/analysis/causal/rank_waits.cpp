#include "analysis/causal/rank_waits.h"

#include "analysis/rank_matching.h"
#include "analysis/ranks.h"

namespace luge::analysis::causal {
namespace {

// A shorter call without known partners has only done its own work.
constexpr Nanos kLeastWaitNs = 50'000;
// Stands for the start of the job, which ranks leave together as they do a barrier.
constexpr uint64_t kJobStart = UINT64_MAX;

class RankWaits {
public:
    explicit RankWaits(Dependencies& found) : found_(found) {
        for (const trace::TrackInfo& track : found.trace.tracks) {
            const trace::ProcessInfo& process = found.trace.processes[track.process];
            if (process.rank && track.type == trace::Track::Type::kThread)
                threads_.try_emplace(*process.rank, track.id);
        }
    }

    void add(const MpiCall& call) {
        Wait wait{call.track, std::clamp(call.entry, call.start, call.end), call.end,
                  call.sender.rank == kNoRank && call.ranks > 0 ? Via::kCollective : Via::kMessage};
        if (call.needs > 0) threads_[call.rank] = call.track;
        if (!call.is_finished) return found_.add(wait);
        if (call.is_barrier) return add_to_barrier(wait, call.collective, call.ranks);
        if (call.is_outside && call.ranks == 0 && started_.insert(call.rank).second)
            return add_to_barrier(
                wait, kJobStart,
                found_.trace.processes[found_.trace.tracks[call.track].process].ranks.value_or(1));
        std::vector<Point> needed;
        for (const Arrival& arrival : {call.sender, call.started, call.advanced})
            if (arrival.rank != call.rank && threads_.contains(arrival.rank))
                needed.push_back({threads_[arrival.rank], std::min(arrival.time, call.end)});
        if (!needed.empty()) return found_.add(wait, needed);
        wait.via = call.is_outside ? Via::kTimer : Via::kUnknown;
        if (!call.is_explained() && wait.to - wait.from >= kLeastWaitNs) found_.add(wait);
    }

    // For barriers that some ranks are missing from.
    void finish() {
        for (auto& [id, members] : barriers_) found_.add_barrier(std::move(members));
    }

private:
    void add_to_barrier(Wait wait, uint64_t id, int ranks) {
        wait.via = Via::kCollective;
        barriers_[id].push_back(std::move(wait));
        if (std::ssize(barriers_[id]) >= ranks) found_.add_barrier(std::move(barriers_.extract(id).mapped()));
    }

    Dependencies& found_;
    std::map<int, TrackId> threads_;  // by rank: the one that communicated last
    std::set<int> started_;
    std::map<uint64_t, std::vector<Wait>> barriers_;
};

}  // namespace

void add_rank_waits(Dependencies& found) {
    Filter wanted;
    for (const trace::Name& name : found.trace.names)
        if (name.kind == trace::Kind::kMpi) wanted.only_ids.push_back(name.id);
    if (wanted.only_ids.empty()) return;
    RankWaits waits(found);
    for_each_mpi_call(Selection(found.trace, std::move(wanted), Selection::Ends::kEverywhere),
                      [&](const MpiCall& call) { waits.add(call); });
    waits.finish();
}

}  // namespace luge::analysis::causal
