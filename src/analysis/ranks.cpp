#include "analysis/ranks.h"

#include <algorithm>

#include "analysis/call_stream.h"
#include "analysis/rank_matching.h"
#include "analysis/selected_calls.h"
#include "analysis/unrecorded.h"
#include "support/error.h"

namespace luge::analysis {
namespace {

using trace::Communication;
using trace::Meaning;

constexpr size_t kBufferedCalls = 2 << 20;
constexpr size_t kCausesOfAPath = 5;  // on one rank
constexpr int kUnclassified = -2;     // in place of a rank

enum class Event : uint8_t { kNone, kCall, kInstant, kInputOutput };

Event event_of(const trace::Name& name) {
    if (name.meaning == Meaning::kMessage || name.meaning == Meaning::kSignal ||
        name.meaning == Meaning::kAwaited || name.meaning == Meaning::kPosted ||
        name.meaning == Meaning::kPartner || name.meaning == Meaning::kCommunicator)
        return Event::kInstant;
    if (name.activity == trace::Activity::kInputOutput) return Event::kInputOutput;
    return name.kind == trace::Kind::kMpi && name.role == trace::Role::kCall ? Event::kCall : Event::kNone;
}

struct Cause {
    int rank = kNoRank;
    Nanos wait = 0;
    uint64_t calls = 0;
};

struct Rank {
    RankTimes times;
    std::optional<Nanos> from;
    std::optional<Nanos> to;
    int open_parts = 0;  // MPI_Init and the sessions, as far as the trace has their starts
    bool has_communicated = false;
    Nanos covered_until = INT64_MIN;
    Nanos in_mpi = 0;
    Nanos unrecorded_in_mpi = 0;  // a call that began before a pause keeps its end
    std::unordered_map<NodeId, std::vector<Cause>> causes;
    std::map<int, Traffic> traffic;
};

// What a thread has done last.
struct Thread {
    Waiter call;
    bool is_polling = false;  // that call is a loop of polls, which have found nothing so far
    Nanos gaps = 0;           // outside MPI since the latest poll
    bool has_worked = false;  // meanwhile
};

class Analyser {
public:
    // Without `chosen`, all calls are added up.
    Analyser(const Selection& selection, const SelectedCalls* chosen, bool with_traffic)
        : selection_(selection),
          chosen_(chosen),
          with_traffic_(with_traffic),
          trace_(selection.trace()),
          unrecorded_(unrecorded_by_process(trace_, trace::Kind::kMpi)),
          stream_(selection, "Matching messages", kBufferedCalls) {
        for (const trace::Name& name : trace_.names) events_.push_back(event_of(name));
        for (const trace::TrackInfo& track : trace_.tracks)
            if (track.type == trace::Track::Type::kThread && track.end > 0)
                first_events_[track.process] = std::min(first_events_[track.process], track.start);
    }

    Ranks run() {
        match();
        return finish();
    }

    // With `visit`, the calls go to that and are not added up.
    void match(const std::function<void(const MpiCall&)>& visit = {}) {
        visit_ = visit;
        while (const Call* call = stream_.next()) {
            const Event event = events_[call->name];
            if (event == Event::kNone) continue;
            const trace::ProcessInfo& process = trace_.processes[trace_.tracks[call->track].process];
            if (!process.rank) continue;
            if (call->lane >= threads_.size()) threads_.resize(call->lane + 1);
            Thread& thread = threads_[call->lane];
            matcher_.advance_to(call->from);
            const bool is_inside = thread.call && call->start <= thread.call->end;
            if (event == Event::kCall) add_call(rank_of(process), thread, *call);
            if (event == Event::kInstant && is_inside) add_instant(rank_of(process), thread, *call);
            if (event == Event::kInputOutput && !is_inside) thread.has_worked = true;
        }
        threads_.clear();
        matcher_.finish();
        result_.matched_messages = matcher_.matched_messages;
        result_.unmatched_messages = matcher_.unmatched_messages;
        result_.early_messages = matcher_.early_messages;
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

    // The path of the latest call, unless that is inside another MPI call.
    std::optional<NodeId> path_of(const Call& call) {
        NodeId path = CallTree::kRoot;
        for (const CallStream::OpenCall& caller : stream_.callers()) {
            if (events_[caller.name] == Event::kCall) return std::nullopt;
            path = paths_.child(path, caller.name);
        }
        return paths_.child(path, call.name);
    }

    // Returns the part of a call's time that no other call has.
    Nanos cover(Rank& rank, Nanos start, Nanos end) const {
        start = std::max(start, rank.covered_until);
        if (end <= start) return 0;
        rank.covered_until = end;
        rank.in_mpi += end - start;
        rank.unrecorded_in_mpi += unrecorded_[rank.times.process].within(start, end);
        return end - start;
    }

    void add_call(Rank& rank, Thread& thread, const Call& call) {
        const Nanos start = std::max(call.start, call.from);
        const Nanos end = std::min(call.end, selection_.filter().to.value_or(INT64_MAX));
        const trace::Name& name = trace_.names[call.name];
        const Meaning meaning = name.meaning;
        const bool is_counted = counts(call);
        rank.times.calls += call.begins && is_counted;
        // A library's session may begin and end while the program is at work, or after it.
        if (meaning == Meaning::kJobStart && !rank.from && !rank.has_communicated) {
            rank.from = rank.covered_until = end;
            rank.in_mpi = rank.unrecorded_in_mpi = 0;
        }
        rank.open_parts +=
            static_cast<int>(meaning == Meaning::kJobStart) - static_cast<int>(meaning == Meaning::kJobEnd);
        if (meaning == Meaning::kJobStart || !call.arguments.empty()) rank.to.reset();
        if ((rank.from && start < *rank.from) || rank.to) return;
        const std::optional<NodeId> path = path_of(call);
        if (!path) return;
        if (meaning == Meaning::kJobEnd && rank.open_parts <= 0) rank.to = end;

        const Communication arguments(call.arguments);
        const bool goes_on =
            thread.is_polling && !arguments.collective && name.collective == trace::Collective::kNone &&
            (meaning == Meaning::kJobPoll || meaning == Meaning::kJobLocal || meaning == Meaning::kNone);
        if (!goes_on) {
            thread = {Waiter(
                new MpiCall{.rank = rank.times.rank,
                            .track = call.track,
                            .start = start,
                            .is_outside = meaning == Meaning::kJobStart || meaning == Meaning::kJobEnd,
                            .needs_nobody = meaning == Meaning::kJobLocal || meaning == Meaning::kJobPost ||
                                            meaning == Meaning::kFileAccess},
                [this](MpiCall* done) { add_up(*std::unique_ptr<MpiCall>(done)); })};
        } else if (const Nanos gap_start = std::max(thread.call->end, rank.covered_until);
                   is_counted && gap_start < start) {
            thread.gaps += start - gap_start - unrecorded_[rank.times.process].within(gap_start, start);
        }
        MpiCall& waiter = *thread.call;
        waiter.end = end;
        waiter.is_finished = call.is_finished() || meaning == Meaning::kJobAbort;
        if (is_counted) waiter.counted += cover(rank, start, end);
        if (meaning != Meaning::kJobLocal || !goes_on) waiter.path = *path;
        if (meaning == Meaning::kJobLocal) return;
        rank.has_communicated |= !call.arguments.empty();

        if (goes_on && meaning == Meaning::kJobPoll && !arguments.follows_work && !thread.has_worked) {
            waiter.idle += thread.gaps;
        } else {
            waiter.entry = start;
            if (call.begins) matcher_.enter(waiter.rank, start);
        }
        thread.is_polling = meaning == Meaning::kJobPoll;
        thread.gaps = 0;
        thread.has_worked = false;
        if (arguments.collective && call.begins) {
            waiter.is_barrier = trace::is_barrier(name, arguments);
            waiter.collective = *arguments.collective;
            waiter.ranks = arguments.ranks;
            matcher_.join(thread.call, start, arguments);
        } else if (meaning == Meaning::kRemoteAccess || meaning == Meaning::kRemoteUnlock) {
            matcher_.access_remote(thread.call, arguments, meaning == Meaning::kRemoteUnlock);
        }
        matcher_.stay(waiter.rank, waiter.entry, end);
    }

    void add_instant(Rank& rank, Thread& thread, const Call& instant) {
        const Meaning meaning = trace_.names[instant.name].meaning;
        const Communication arguments(instant.arguments);
        thread.is_polling = false;
        if (meaning == Meaning::kCommunicator &&
            trace_.names[paths_[thread.call->path].name].collective == trace::Collective::kWindow)
            matcher_.add_to_window(arguments.communicator, rank.times.rank);
        matcher_.add_instant(thread.call, meaning, instant.start, arguments);
        if (meaning != Meaning::kMessage || !arguments.message || !counts(instant)) return;
        if (arguments.step == Communication::Step::kReceived) {
            rank.times.messages_received++;
            rank.times.bytes_received += arguments.bytes;
        }
        if (arguments.step != Communication::Step::kSent) return;
        rank.times.messages_sent++;
        rank.times.bytes_sent += arguments.bytes;
        if (!with_traffic_ || !arguments.peer) return;
        Traffic& traffic = rank.traffic[*arguments.peer];
        traffic = {rank.times.rank, *arguments.peer, traffic.messages + 1, traffic.bytes + arguments.bytes};
    }

    void add_up(const MpiCall& call) {
        if (visit_) return visit_(call);
        Rank& rank = ranks_[call.rank];
        const Nanos spent = call.counted + call.idle;
        auto spent_until = [&](const Arrival& arrival) {
            return arrival.rank == kNoRank ? 0 : std::max<Nanos>(spent - (call.end - arrival.time), 0);
        };
        const Nanos for_start = spent_until(call.started);
        Nanos wait = std::max(for_start, spent_until(call.advanced));
        if (!call.is_finished && !call.is_outside && (wait == 0 || !call.is_explained())) {
            add_cause(rank, call.path, kNoRank, wait = spent);
        } else {
            const bool is_one_cause = call.started.rank == call.advanced.rank;
            add_cause(rank, call.path, call.started.rank, is_one_cause ? wait : for_start);
            if (!is_one_cause) add_cause(rank, call.path, call.advanced.rank, wait - for_start);
        }
        rank.times.wait += wait;
        if (call.is_outside) return;
        // A loop that had nothing to wait for was pausing between its polls for reasons of its own.
        const Nanos rest = call.is_explained() ? std::min(call.counted, spent - wait) : spent - wait;
        rank.times.transfer += rest;
        rank.in_mpi += wait + rest - call.counted;
        if (call.is_explained()) return;
        rank.times.unclassified += rest;
        add_cause(rank, call.path, kUnclassified, rest);
    }

    void add_cause(Rank& rank, NodeId path, int late_rank, Nanos wait) {
        if (wait == 0) return;
        if (late_rank >= 0) ranks_[late_rank].times.caused_wait += wait;
        // A rank may wait for thousands of others now and then. A rare cause gives way to a longer wait.
        std::vector<Cause>& causes = rank.causes[path];
        auto cause = std::ranges::find(causes, late_rank, &Cause::rank);
        if (cause == causes.end()) {
            if (causes.size() < kCausesOfAPath) causes.emplace_back();
            cause = std::ranges::min_element(causes, {}, &Cause::wait);
            if (cause->wait > wait) return;
            *cause = {late_rank};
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
        auto time_of = [&](Nanos start, Nanos end) {
            start = std::max(start, from);
            end = std::max(std::min(end, to), start);
            return chosen_ != nullptr ? chosen_->time_of(process.id, start, end) : end - start;
        };
        // --delay leaves no mark but that the events begin late.
        const Nanos first = rank.from ? from : first_events_[process.id];
        Nanos unrecorded = time_of(from, first) - rank.unrecorded_in_mpi;
        for (const auto [start, end] : unrecorded_[process.id].all())
            unrecorded += time_of(std::max(start, first), end);
        rank.times.unrecorded = std::max<Nanos>(unrecorded, 0);
        rank.times.compute = std::max<Nanos>(time_of(from, to) - rank.in_mpi - rank.times.unrecorded, 0);
        std::map<int, Nanos> by_cause;
        for (const auto& [path, causes] : rank.causes)
            for (const Cause& cause : causes)
                if (cause.rank >= 0) by_cause[cause.rank] += cause.wait;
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
            for (const auto& [receiver, traffic] : rank.traffic) result_.traffic.push_back(traffic);
            for (const auto& [path, causes] : rank.causes)
                for (const Cause& cause : causes) waits[{path, cause.rank}].emplace_back(number, cause);
        }
        for (auto& [key, waiters] : waits) {
            std::ranges::stable_sort(waiters, std::greater(),
                                     [](auto& waiter) { return waiter.second.wait; });
            RankWait& wait = (key.second == kUnclassified ? result_.unclassified : result_.waits)
                                 .emplace_back(RankWait{.longest_wait = waiters[0].second.wait});
            if (key.second >= 0) wait.waits_for = key.second;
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
        std::ranges::stable_sort(result_.unclassified, std::greater(), &RankWait::wait);
        return std::move(result_);
    }

    std::function<void(const MpiCall&)> visit_;
    const Selection& selection_;
    const SelectedCalls* chosen_;
    const bool with_traffic_;
    const trace::Trace& trace_;
    const std::vector<Stretches> unrecorded_;  // by process
    CallStream stream_;
    std::vector<Event> events_;                                                                  // by name
    std::vector<Nanos> first_events_ = std::vector<Nanos>(trace_.processes.size(), trace_.end);  // by process
    CallTree paths_;
    Ranks result_;
    std::map<int, Rank> ranks_;
    std::vector<Rank*> ranks_by_process_ = std::vector<Rank*>(trace_.processes.size());
    // The holders of Waiters are destroyed first, since releasing a call adds its times to `ranks_`.
    std::vector<Thread> threads_;  // by lane
    RankMatcher matcher_;
};

}  // namespace

Ranks analyse_ranks(const Selection& selection, bool with_traffic) {
    const Filter& filter = selection.filter();
    if (!filter.chooses_callers()) return Analyser(selection, nullptr, with_traffic).run();
    const SelectedCalls chosen(selection, [](const trace::Name& name) {
        return event_of(name) == Event::kCall || event_of(name) == Event::kInstant;
    });
    if (chosen.is_empty())
        throw Error("no MPI call is left after --where and --under; choose other values or calls");
    // The partner of a chosen call need not be chosen itself.
    const Selection all(selection.trace(), {.from = filter.from, .to = filter.to},
                        Selection::Ends::kEverywhere);
    return Analyser(all, &chosen, with_traffic).run();
}

void for_each_mpi_call(const Selection& selection, const std::function<void(const MpiCall&)>& visit) {
    Analyser(selection, nullptr, false).match(visit);
}

}  // namespace luge::analysis
