#include "analysis/rank_matching.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace luge::analysis {
namespace {

using trace::Meaning;
using Step = trace::Communication::Step;
using Lock = trace::Communication::Lock;

constexpr size_t kMostPending = 1 << 20;     // of messages, and of the calls in collective operations
constexpr size_t kMostOpenOperations = 256;  // of one rank, whose every call goes through them
// A larger access takes so long that its target may well enter MPI meanwhile by chance.
constexpr uint64_t kMostQuickBytes = 1 << 20;
// A shorter call is not worth a look at every rank.
constexpr Nanos kLeastWideWait = 50'000;
// Among the releases of a window's locks: those of all targets at once, and those of whichever.
constexpr int kAllTargets = -1;
constexpr int kAnyTarget = -2;

}  // namespace

void MpiCall::note(Arrival& latest, Arrival arrival) const {
    // All ranks have arrived before a barrier ends, even if the clocks of two hosts say otherwise.
    if (is_barrier) arrival.time = std::min(arrival.time, end);
    if (arrival.time > std::max(latest.time, start) && arrival.time <= end && arrival.rank != rank)
        latest = arrival;
}

void RankMatcher::advance_to(Nanos time) {
    for (; !endings_.empty() && endings_.top().time < time; endings_.pop()) {
        const Ending& ending = endings_.top();
        if (ending.of == Ending::Of::kSend) settle_send(ending);
        if (ending.of == Ending::Of::kOperation) settle_operation(ending);
        if (ending.of == Ending::Of::kAccess) settle_access(ending);
    }
}

void RankMatcher::enter(int rank, Nanos time) {
    Rank& own = ranks_[rank];
    own.entry = time;
    for (const uint64_t id : own.operations) {
        Operation& operation = operations_[id];
        operation.parties[rank].entry = time;
        operation.last_entry = {rank, time};
    }
}

void RankMatcher::stay(int rank, Nanos from, Nanos to) {
    Stay& held = ranks_[rank].held;
    if (from == held.from || to - from >= held.to - held.from - (from - held.to)) held = {from, to};
}

void RankMatcher::add_instant(const Waiter& call, Meaning meaning, Nanos time,
                              const Communication& arguments) {
    if (arguments.message) {
        if (meaning == Meaning::kAwaited)
            await_send(call, arguments);
        else if (arguments.step == Step::kSent)
            send(call, time, arguments, meaning == Meaning::kSignal);
        else
            receive(call, arguments, meaning == Meaning::kSignal);
    }
    if (meaning == Meaning::kAwaited && arguments.peer) {
        call->needs++;
        access_remote(call, arguments, false);
    }
    if (!arguments.collective) return;
    if (meaning == Meaning::kAwaited) {
        if (arguments.ranks > 0)
            join(call, call->entry, arguments);
        else
            complete_operation(call, arguments);
    } else if (meaning == Meaning::kPosted) {
        arrive(call->rank, call->entry, arguments).holds++;
        std::vector<uint64_t>& open = ranks_[call->rank].operations;
        if (open.size() == kMostOpenOperations) open.erase(open.begin());
        open.push_back(*arguments.collective);
    } else if (const auto found = operations_.find(*arguments.collective);
               found != operations_.end() && arguments.peer) {
        found->second.parties[call->rank].partners.push_back(*arguments.peer);
    }
}

void RankMatcher::finish() {
    advance_to(INT64_MAX);
    forget_old_messages(INT64_MAX);
    close_operations();
}

// ---- Messages ----

void RankMatcher::send(const Waiter& call, Nanos time, const Communication& point, bool is_signal) {
    if (messages_.size() == kMostPending) {
        const Nanos oldest = std::ranges::min_element(messages_, {}, [](auto& entry) {
                                 return entry.second.sent;
                             })->second.sent;
        forget_old_messages(oldest + (time - oldest) / 2);
    }
    const uint64_t id = point.message.value_or(0);
    if (!unsent_.empty() && unsent_.erase(id) > 0) {
        unmatched_messages--;
        matched_messages++;
        early_messages++;
        call->needs++;
        return;
    }
    Message& message = messages_[id] = {.sender = call->rank,
                                        .receiver = point.peer.value_or(kNoRank),
                                        .sent = time,
                                        .is_signal = is_signal,
                                        .is_open = point.request.value_or(0) != 0};
    if (is_signal || point.request) return;
    call->needs++;
    message.holds++;
    endings_.push({call->end, call, Ending::Of::kSend, id});
}

void RankMatcher::receive(const Waiter& call, const Communication& point, bool is_signal) {
    const auto found = messages_.find(point.message.value_or(0));
    const bool is_matched = found != messages_.end() && !found->second.receiver_entry;
    call->needs++;
    if (point.step == Step::kReceived && !is_signal) {
        (is_matched ? matched_messages : unmatched_messages)++;
        if (unsent_.size() == kMostPending) unsent_.clear();
        if (!is_matched) unsent_.insert(point.message.value_or(0));
    }
    if (!is_matched) return;
    Message& message = found->second;
    call->met++;
    if (message.sent > call->sender.time) call->sender = {message.sender, message.sent};
    call->note(call->started, {message.sender, message.sent});
    if (point.step != Step::kReceived) return;
    call->note(call->advanced,
               {message.sender, message.is_open ? ranks_[message.sender].entry : message.sender_entry});
    message.receiver = call->rank;
    message.receiver_entry = call->entry;
    if (const Waiter sender = std::exchange(message.awaiting, nullptr)) sender->met++;
    forget_if_done(found);
}

void RankMatcher::await_send(const Waiter& call, const Communication& awaited) {
    const auto found = messages_.find(awaited.message.value_or(0));
    call->needs++;
    // Version 1 does not say that a send has a request, so its message is forgotten once it is received.
    if (found == messages_.end()) return void(call->met += !awaited.request);
    Message& message = found->second;
    message.is_open = false;
    message.sender_entry = call->entry;
    message.holds++;
    endings_.push({call->end, call, Ending::Of::kSend, found->first});
}

void RankMatcher::settle_send(const Ending& ending) {
    const auto found = messages_.find(ending.id);
    if (found == messages_.end() || found->second.holds == 0) return;
    Message& message = found->second;
    MpiCall& call = *ending.call;
    message.holds--;
    if (message.receiver_entry) {
        call.met++;
        call.note(call.started, {message.receiver, *message.receiver_entry});
        return forget_if_done(found);
    }
    if (const auto receiver = ranks_.find(message.receiver); receiver != ranks_.end())
        call.note(call.advanced, {message.receiver, receiver->second.entry});
    message.awaiting = ending.call;
}

void RankMatcher::forget_if_done(Messages::iterator message) {
    if (message->second.holds == 0 && !message->second.is_open) messages_.erase(message);
}

void RankMatcher::forget_old_messages(Nanos time) {
    std::erase_if(messages_, [&](const auto& entry) {
        const Message& message = entry.second;
        if (message.sent > time) return false;
        unmatched_messages += !message.receiver_entry && !message.is_signal;
        return true;
    });
}

// ---- Collective operations ----

RankMatcher::Operation& RankMatcher::arrive(int rank, Nanos time, const Communication& collective) {
    // With a rank missing from the trace, no operation is ever complete.
    if (pending_arrivals_ == kMostPending) close_operations();
    Operation& operation = operations_[collective.collective.value_or(0)];
    operation.ranks = collective.ranks;
    if (std::optional<Nanos>& arrival = operation.parties[rank].arrival; !arrival) {
        arrival = time;
        operation.parties[rank].held = ranks_[rank].held;
        operation.arrivals.push_back({rank, time});
        pending_arrivals_++;
    }
    return operation;
}

void RankMatcher::join(const Waiter& call, Nanos time, const Communication& collective) {
    await_operation(call, collective.collective.value_or(0), arrive(call->rank, time, collective));
}

void RankMatcher::await_operation(const Waiter& call, uint64_t id, Operation& operation) {
    call->needs++;
    operation.holds++;
    operation.waiters.push_back(call);
    endings_.push({call->end, call, Ending::Of::kOperation, id});
}

void RankMatcher::complete_operation(const Waiter& call, const Communication& awaited) {
    const auto found = operations_.find(awaited.collective.value_or(0));
    if (found == operations_.end()) {
        call->needs++;
        call->met += !awaited.request;  // as for a send
        return;
    }
    await_operation(call, found->first, found->second);
    found->second.holds -= std::erase(ranks_[call->rank].operations, found->first);
}

void RankMatcher::settle_operation(const Ending& ending) {
    const auto found = operations_.find(ending.id);
    if (found == operations_.end() || found->second.holds == 0) return;
    Operation& operation = found->second;
    MpiCall& call = *ending.call;
    const std::vector<int>& partners = operation.parties[call.rank].partners;
    if (partners.empty()) call.note(call.advanced, operation.last_entry);
    for (const int partner : partners) call.note(call.advanced, {partner, operation.parties[partner].entry});
    if (--operation.holds > 0 || std::ssize(operation.arrivals) < operation.ranks) return;
    close(operation);
    pending_arrivals_ -= operation.arrivals.size();
    operations_.erase(found);
}

// The last rank to arrive may have been waiting elsewhere for one that arrived just before it. So the wait
// goes first to the rank that would have been last without such stays in MPI, and only the rest to the last.
void RankMatcher::close(Operation& operation) {
    std::vector<Arrival>& arrivals = operation.arrivals;
    std::ranges::stable_sort(arrivals, {}, &Arrival::time);
    auto own_lateness = [&](const Arrival& arrival) {
        const Stay& held = operation.parties[arrival.rank].held;
        return arrival.time -
               std::max<Nanos>(std::min(held.to, arrival.time) - std::max(held.from, arrivals[0].time), 0);
    };
    auto later_by_itself = [&](const Arrival& a, const Arrival& b) {
        return a.rank != kNoRank && own_lateness(a) > own_lateness(b) ? a : b;
    };
    std::vector<Arrival> culprits(arrivals.size());  // among the arrivals up to each
    std::partial_sum(arrivals.begin(), arrivals.end(), culprits.begin(), later_by_itself);

    for (const Waiter& call : operation.waiters) {
        const std::vector<int>& partners = operation.parties[call->rank].partners;
        bool has_all = !partners.empty() || std::ssize(arrivals) >= operation.ranks;
        Arrival culprit;
        Arrival last;
        // Whoever came after the call had ended was not needed for it.
        for (const int partner : partners) {
            const std::optional<Nanos> arrival = operation.parties[partner].arrival;
            has_all &= arrival.has_value();
            if (!arrival || *arrival > call->end) continue;
            culprit = later_by_itself(culprit, {partner, *arrival});
            call->note(last, {partner, *arrival});
        }
        const auto later = call->is_barrier
                               ? arrivals.end()
                               : std::ranges::upper_bound(arrivals, call->end, {}, &Arrival::time);
        if (partners.empty() && later != arrivals.begin()) {
            culprit = culprits[later - arrivals.begin() - 1];
            last = later[-1];
        }
        call->met += has_all;
        const bool is_culprit_late = culprit.time > call->start && culprit.rank != call->rank;
        call->note(call->started, is_culprit_late ? culprit : last);
        call->note(call->advanced, last);
    }
}

void RankMatcher::close_operations() {
    for (auto& [id, operation] : operations_) close(operation);
    for (auto& [number, rank] : ranks_) rank.operations.clear();
    operations_.clear();
    pending_arrivals_ = 0;
}

// ---- One-sided calls. Where a library takes a lock and moves the data is up to it, so any call of an epoch
// may wait, and none is ever explained in full. ----

void RankMatcher::access_remote(const Waiter& call, const Communication& access, bool unlocks) {
    const uint64_t window = access.communicator;
    if (access.peer && access.lock != Lock::kNone)
        ranks_[call->rank].open_targets[window].insert(*access.peer);
    if (access.bytes <= kMostQuickBytes)
        endings_.push({call->end, call, Ending::Of::kAccess, window, access.peer, access.lock, unlocks});
    if (!unlocks) return;
    if (access.peer) ranks_[call->rank].open_targets[window].erase(*access.peer);
    for (const int target : {access.peer.value_or(kAllTargets), kAnyTarget}) {
        Releases& releases = releases_[{window, target}];
        releases.any = {call->rank, call->entry};
        if (access.lock == Lock::kExclusive) releases.exclusive = releases.any;
    }
}

void RankMatcher::settle_access(const Ending& ending) {
    MpiCall& call = *ending.call;
    std::set<int> targets = ending.target ? std::set{*ending.target}
                                          : std::exchange(ranks_[call.rank].open_targets[ending.id], {});
    // Taking or giving back the locks of all targets may involve those too that are never accessed.
    if (!ending.target && (targets.empty() || ending.unlocks) && call.end - call.start >= kLeastWideWait)
        targets.insert(windows_[ending.id].begin(), windows_[ending.id].end());
    for (const int target : targets)
        if (const auto found = ranks_.find(target); found != ranks_.end())
            call.note(call.advanced, {target, found->second.entry});
    if (ending.lock == Lock::kNone) return;
    for (const int target : {ending.target.value_or(kAnyTarget), kAllTargets}) {
        if (const auto found = releases_.find({ending.id, target}); found != releases_.end())
            call.note(call.started,
                      ending.lock == Lock::kExclusive ? found->second.any : found->second.exclusive);
    }
}

}  // namespace luge::analysis
