// Calls come in order of their starts, so a partner that makes a call wait always comes after it. Whatever
// may yet turn out to be late holds on to the waiting call, which is added up when the last lets go.
#include "analysis/ranks.h"

#include <algorithm>
#include <memory>
#include <unordered_map>

#include "analysis/call_stream.h"
#include "analysis/call_tree.h"
#include "analysis/selected_calls.h"
#include "support/error.h"
#include "trace/communication.h"

namespace luge::analysis {
namespace {

using trace::Communication;
using trace::Meaning;

constexpr size_t kBufferedCalls = 2 << 20;
constexpr size_t kMostPending = 1 << 20;  // of messages, and of the calls in collective operations
constexpr size_t kCausesOfAPath = 4;      // on one rank
constexpr int kNobody = -1;

enum class Event : uint8_t { kNone, kCall, kMessage, kAwaited };

Event event_of(const trace::Name& name) {
    if (name.meaning == Meaning::kMessage) return Event::kMessage;
    if (name.meaning == Meaning::kAwaited) return Event::kAwaited;
    return name.kind == trace::Kind::kMpi && name.role == trace::Role::kCall ? Event::kCall : Event::kNone;
}

// An outermost MPI call.
struct MpiCall {
    int rank = 0;
    NodeId path = 0;
    Nanos start = 0;
    Nanos end = 0;
    Nanos counted = 0;  // the part that no other thread's call has covered
    bool is_finished = true;
    bool is_last = false;  // it ends the rank's part in the job, so its own work is no transfer
    bool is_barrier = false;
    Nanos waits_until = 0;
    int waits_for = kNobody;

    void wait_for(int partner, Nanos arrival) {
        // All ranks have arrived before a barrier ends, even if the clocks of two hosts say otherwise.
        if (is_barrier) arrival = std::min(arrival, end);
        if (arrival <= std::max(waits_until, start) || arrival > end || partner == rank) return;
        waits_until = arrival;
        waits_for = partner;
    }
};
using Waiter = std::shared_ptr<MpiCall>;

struct Cause {
    int rank = kNobody;
    Nanos wait = 0;
    uint64_t calls = 0;
};

struct Rank {
    RankTimes times;
    std::optional<Nanos> from;
    std::optional<Nanos> to;
    Nanos covered_until = INT64_MIN;
    Nanos in_mpi = 0;
    std::unordered_map<NodeId, std::vector<Cause>> causes;
};

struct Message {
    int sender = 0;
    Nanos sent = 0;
    Waiter waiter;
};

struct Collective {
    int arrived = 0;
    std::optional<std::pair<int, Nanos>> root;
    std::vector<Waiter> waiters;
};

class Analyser {
public:
    // Without `chosen`, all calls are added up.
    Analyser(const Selection& selection, const SelectedCalls* chosen)
        : selection_(selection),
          chosen_(chosen),
          trace_(selection.trace()),
          stream_(selection, "Matching messages", kBufferedCalls) {
        for (const trace::Name& name : trace_.names) events_.push_back(event_of(name));
    }

    Ranks run() {
        while (const Call* call = stream_.next()) {
            const Event event = events_[call->name];
            if (event == Event::kNone) continue;
            const trace::ProcessInfo& process = trace_.processes[trace_.tracks[call->track].process];
            if (!process.rank) continue;
            if (call->lane >= current_.size()) current_.resize(call->lane + 1);
            if (event == Event::kCall)
                add_call(rank_of(process), *call);
            else if (const Waiter& open = current_[call->lane]; open && call->start <= open->end)
                add_instant(rank_of(process), open, event, *call);
        }
        result_.unmatched_messages += messages_.size();
        current_.clear();
        messages_.clear();
        collectives_.clear();
        return finish();
    }

private:
    bool counts(const Call& call) const { return chosen_ == nullptr || chosen_->has(call); }

    Rank& rank_of(const trace::ProcessInfo& process) {
        Rank*& known = ranks_by_process_[process.id];
        return known != nullptr ? *known : *(known = &add_rank(process));
    }

    Rank& add_rank(const trace::ProcessInfo& process) {
        const int number = process.rank.value_or(0);
        Rank& rank = ranks_.try_emplace(number, Rank{{number, process.id}}).first->second;
        if (rank.times.process != process.id) {
            throw Error(
                "rank {} occurs twice, so the trace has more than one job: choose one with --from and --to, "
                "or take the other's files out of the folder",
                number);
        }
        result_.job_size = std::max(result_.job_size, process.ranks.value_or(0));
        return rank;
    }

    void add_call(Rank& rank, const Call& call) {
        const Nanos start = std::max(call.start, call.from);
        const Nanos end = std::min(call.end, selection_.filter().to.value_or(INT64_MAX));
        const Meaning meaning = trace_.names[call.name].meaning;
        const bool is_counted = counts(call);
        rank.times.calls += call.begins && is_counted;
        if (meaning == Meaning::kJobStart) rank.from = rank.covered_until = end;
        if ((rank.from && start < *rank.from) || rank.to) return;
        NodeId path = CallTree::kRoot;
        for (const CallStream::OpenCall& caller : stream_.callers()) {
            if (events_[caller.name] == Event::kCall) return;
            path = paths_.child(path, caller.name);
        }
        const Waiter waiter(
            new MpiCall{
                .rank = rank.times.rank,
                .path = paths_.child(path, call.name),
                .start = start,
                .end = end,
                .counted = is_counted ? std::max<Nanos>(end - std::max(start, rank.covered_until), 0) : 0,
                .is_finished = call.is_finished() || meaning == Meaning::kJobAbort,
                .is_last = meaning == Meaning::kJobEnd},
            [this](MpiCall* done) { add_up(*std::unique_ptr<MpiCall>(done)); });
        if (is_counted) rank.covered_until = std::max(rank.covered_until, end);
        if (waiter->is_last)
            rank.to = start;
        else
            rank.in_mpi += waiter->counted;
        current_[call.lane] = waiter;
        if (const Communication arguments(call.arguments); arguments.collective && call.begins) {
            waiter->is_barrier = trace::is_barrier(trace_.names[call.name], arguments);
            arrive(waiter, *arguments.collective, arguments);
        }
    }

    void arrive(const Waiter& call, uint64_t id, const Communication& arguments) {
        // With a rank missing from the trace, no operation is ever complete.
        if (++pending_arrivals_ > kMostPending) {
            collectives_.clear();
            pending_arrivals_ = 1;
        }
        Collective& collective = collectives_[id];
        if (arguments.root == call->rank) collective.root = {call->rank, call->start};
        collective.waiters.push_back(call);
        if (++collective.arrived < arguments.ranks) return;
        for (const Waiter& waiter : collective.waiters) {
            if (collective.root) waiter->wait_for(collective.root->first, collective.root->second);
            waiter->wait_for(call->rank, call->start);
        }
        pending_arrivals_ -= std::min<size_t>(collective.arrived, pending_arrivals_);
        collectives_.erase(id);
    }

    void add_instant(Rank& rank, const Waiter& call, Event event, const Call& instant) {
        const Communication arguments(instant.arguments);
        if (event == Event::kAwaited && arguments.collective) {
            if (const auto found = collectives_.find(*arguments.collective); found != collectives_.end())
                found->second.waiters.push_back(call);
        }
        if (!arguments.message) return;
        if (arguments.step == Communication::Step::kSent) {
            if (counts(instant)) {
                rank.times.messages_sent++;
                rank.times.bytes_sent += arguments.bytes;
            }
            return send(call, *arguments.message, instant.start);
        }
        const auto found = messages_.find(*arguments.message);
        if (event == Event::kAwaited) {
            if (found != messages_.end()) found->second.waiter = call;
            return;
        }
        if (found != messages_.end()) call->wait_for(found->second.sender, found->second.sent);
        if (arguments.step != Communication::Step::kReceived) return;
        if (counts(instant)) {
            rank.times.messages_received++;
            rank.times.bytes_received += arguments.bytes;
        }
        (found != messages_.end() ? result_.matched_messages : result_.unmatched_messages)++;
        if (found == messages_.end()) return;
        found->second.waiter->wait_for(call->rank, call->start);
        messages_.erase(found);
    }

    void send(const Waiter& call, uint64_t id, Nanos time) {
        if (messages_.size() == kMostPending) {
            const Nanos oldest = std::ranges::min_element(messages_, {}, [](auto& entry) {
                                     return entry.second.sent;
                                 })->second.sent;
            result_.unmatched_messages += std::erase_if(
                messages_, [&](auto& entry) { return entry.second.sent <= oldest + (time - oldest) / 2; });
        }
        messages_[id] = {call->rank, time, call};
    }

    void add_up(const MpiCall& call) {
        const bool hangs = !call.is_finished && !call.is_last && call.waits_for == kNobody;
        const Nanos wait = hangs                       ? call.counted
                           : call.waits_for != kNobody ? std::min(call.waits_until - call.start, call.counted)
                                                       : 0;
        Rank& rank = ranks_[call.rank];
        if (!call.is_last) rank.times.transfer += call.counted - wait;
        if (wait == 0) return;
        rank.times.wait += wait;
        if (call.waits_for != kNobody) ranks_[call.waits_for].times.caused_wait += wait;
        // A rank may wait for thousands of others now and then. A rare cause gives way to a longer wait.
        std::vector<Cause>& causes = rank.causes[call.path];
        auto cause = std::ranges::find(causes, call.waits_for, &Cause::rank);
        if (cause == causes.end()) {
            if (causes.size() < kCausesOfAPath) causes.emplace_back();
            cause = std::ranges::min_element(causes, {}, &Cause::wait);
            if (cause->wait > wait) return;
            *cause = {call.waits_for};
        }
        cause->wait += wait;
        cause->calls++;
    }

    void finish_times(Rank& rank) const {
        const trace::ProcessInfo& process = trace_.processes[rank.times.process];
        const Filter& filter = selection_.filter();
        const Nanos from = std::max(rank.from.value_or(process.start), filter.from.value_or(INT64_MIN));
        const Nanos to = std::min(rank.to.value_or(process.end.time.value_or(trace_.files[process.file].end)),
                                  filter.to.value_or(INT64_MAX));
        const Nanos all = chosen_ != nullptr ? chosen_->time_of(process.id, from, to) : to - from;
        rank.times.compute = std::max<Nanos>(all - rank.in_mpi, 0);
        std::map<int, Nanos> by_cause;
        for (const auto& [path, causes] : rank.causes)
            for (const Cause& cause : causes)
                if (cause.rank != kNobody) by_cause[cause.rank] += cause.wait;
        if (!by_cause.empty())
            rank.times.waits_for =
                std::ranges::max_element(by_cause, {}, [](auto& entry) { return entry.second; })->first;
    }

    Ranks finish() {
        if (ranks_.empty())
            throw Error("there are no MPI calls here; record them with `mpirun -np 4 luge record -- ./app`");
        std::map<std::pair<NodeId, int>, std::vector<std::pair<int, Cause>>> waits;
        for (auto& [number, rank] : ranks_) {
            finish_times(rank);
            result_.ranks.push_back(rank.times);
            for (const auto& [path, causes] : rank.causes)
                for (const Cause& cause : causes) waits[{path, cause.rank}].emplace_back(number, cause);
        }
        for (auto& [key, waiters] : waits) {
            std::ranges::stable_sort(waiters, std::greater(),
                                     [](auto& waiter) { return waiter.second.wait; });
            RankWait& wait = result_.waits.emplace_back(RankWait{.longest_wait = waiters[0].second.wait});
            if (key.second != kNobody) wait.waits_for = key.second;
            for (NodeId node = key.first; node != CallTree::kRoot; node = paths_[node].parent)
                wait.path.push_back(paths_[node].name);
            std::ranges::reverse(wait.path);
            for (const auto& [number, cause] : waiters) {
                wait.ranks.push_back(number);
                wait.wait += cause.wait;
                wait.calls += cause.calls;
            }
        }
        std::ranges::stable_sort(result_.waits, std::greater(), &RankWait::wait);
        return std::move(result_);
    }

    const Selection& selection_;
    const SelectedCalls* chosen_;
    const trace::Trace& trace_;
    CallStream stream_;
    std::vector<Event> events_;  // by name
    CallTree paths_;
    Ranks result_;
    std::map<int, Rank> ranks_;
    std::vector<Rank*> ranks_by_process_ = std::vector<Rank*>(trace_.processes.size());
    // The holders of Waiters are destroyed first, since releasing a call adds its times to `ranks_`.
    std::vector<Waiter> current_;  // by lane
    std::unordered_map<uint64_t, Message> messages_;
    std::unordered_map<uint64_t, Collective> collectives_;
    size_t pending_arrivals_ = 0;
};

}  // namespace

Ranks analyse_ranks(const Selection& selection) {
    const Filter& filter = selection.filter();
    if (!filter.chooses_callers()) return Analyser(selection, nullptr).run();
    const SelectedCalls chosen(selection,
                               [](const trace::Name& name) { return event_of(name) != Event::kNone; });
    if (chosen.is_empty())
        throw Error("no MPI call is left after --where and --under; choose other values or calls");
    // The partner of a chosen call need not be chosen itself.
    const Selection all(selection.trace(), {.from = filter.from, .to = filter.to},
                        Selection::Ends::kEverywhere);
    return Analyser(all, &chosen).run();
}

}  // namespace luge::analysis
