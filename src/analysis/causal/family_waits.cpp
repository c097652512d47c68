#include "analysis/causal/family_waits.h"

#include <array>
#include <csignal>

#include "trace/arguments.h"

namespace luge::analysis::causal {
namespace {

using How = trace::ProcessEnd::How;
using trace::ProcessId;

// A parent that was waiting this long before its child was killed has not killed it.
constexpr Nanos kMostKillingNs = 1'000'000;
// Beside the oldest thread, this many of the youngest may have started a new one.
constexpr ptrdiff_t kMostStarters = 16;

bool is_crash(int signal) {
    return std::ranges::count(std::array{SIGSEGV, SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}, signal) >
           0;
}

}  // namespace

FamilyWaits::FamilyWaits(Dependencies& found)
    : found_(found), trace_(found.trace), threads_(trace_.processes.size()) {
    for (const trace::TrackInfo& track : trace_.tracks) {
        if (!is_replayed(track) || track.type == trace::Track::Type::kQueue) continue;
        threads_[track.process].push_back(track.id);
        by_tid_.insert({{track.file, track.tid}, track.id});
    }
    for (std::vector<TrackId>& threads : threads_)
        std::ranges::stable_sort(threads, {}, [&](TrackId id) { return trace_.tracks[id].start; });
    for (const trace::ProcessInfo& process : trace_.processes)
        if (!threads_[process.id].empty()) by_pid_.insert({{process.file, process.pid}, process.id});
}

std::optional<ProcessId> FamilyWaits::latest_with_pid(int pid, uint32_t file, Nanos time) const {
    std::optional<ProcessId> latest;
    for (auto [entry, end] = by_pid_.equal_range({file, pid}); entry != end; ++entry)
        if (trace_.tracks[threads_[entry->second].front()].start < time) latest = entry->second;
    return latest;
}

std::optional<ProcessId> FamilyWaits::before_exec(const trace::ProcessInfo& process) const {
    const std::optional<ProcessId> earlier =
        latest_with_pid(process.pid, process.file, trace_.tracks[threads_[process.id].front()].start);
    return earlier && trace_.processes[*earlier].end.how == How::kExec ? earlier : std::nullopt;
}

std::optional<ProcessId> FamilyWaits::parent_of(ProcessId id) const {
    const trace::ProcessInfo& process = trace_.processes[id];
    if (threads_[id].empty()) return std::nullopt;
    if (const std::optional<ProcessId> earlier = before_exec(process)) return earlier;
    return latest_with_pid(process.parent_pid, process.file, trace_.tracks[threads_[id].front()].start);
}

// The thread that ended the process; or all of them, if none did.
std::vector<Point> FamilyWaits::ends_of(const trace::ProcessInfo& process) const {
    std::vector<Point> ends;
    for (TrackId id : threads_[process.id]) {
        const trace::TrackInfo& track = trace_.tracks[id];
        if (track.tid == process.end.tid) return {{id, track.end}};
        ends.push_back({id, track.end});
    }
    return ends;
}

// A child that was killed had no work to finish.
std::vector<Point> FamilyWaits::ends_of_run() const {
    std::vector<Point> ends;
    for (const trace::ProcessInfo& process : trace_.processes)
        if (process.end.how != How::kSignal || !parent_of(process.id))
            std::ranges::copy(ends_of(process), std::back_inserter(ends));
    return ends;
}

void FamilyWaits::add_join(const Call& call, std::optional<Nanos> polled_since) {
    const uint32_t file = trace_.tracks[call.track].file;
    Wait wait{call.track, call.start, call.end, Via::kJoin};
    if (!call.is_finished()) return found_.add(wait);
    if (const std::optional<int64_t> tid = number_in(call, trace::kThreadKey)) {
        std::optional<TrackId> joined;
        for (auto [entry, end] = by_tid_.equal_range({file, static_cast<int>(*tid)}); entry != end; ++entry)
            if (trace_.tracks[entry->second].start <= call.end) joined = entry->second;
        // A join may have run out of time.
        if (!joined || !text_in(call, trace::kErrorKey).empty()) return;
        joiners_[*joined] = call.track;
        return found_.add(wait, {{{*joined, std::min(trace_.tracks[*joined].end, call.end)}}});
    }

    const int64_t asked = number_in(call, "pid").value_or(0);
    const int64_t result = number_in(call, trace::kResultKey).value_or(-1);
    // `waitid` returns 0, and is told the child.
    const int64_t pid = result == 0 && trace_.names[call.name].text == "waitid" ? asked : result;
    const auto earlier = found_none_.extract(call.track);
    if (pid == 0) found_none_[call.track] = call.end;
    const std::optional<ProcessId> child =
        pid > 0 ? latest_with_pid(static_cast<int>(pid), file, call.end) : std::nullopt;
    if (!child) return;
    wait.via = Via::kChild;
    // A shell that has found no child goes on to wait for the signal.
    wait.from = polled_since.value_or(earlier ? earlier.mapped() : call.start);
    add_child(wait, *child, asked <= 0 || polled_since, wait.from != call.start);
}

void FamilyWaits::add_child(Wait wait, ProcessId child, bool is_any, bool is_polled) {
    ProcessId first = child;
    while (const std::optional<ProcessId> earlier = before_exec(trace_.processes[first])) first = *earlier;
    joiners_[threads_[first].front()] = wait.track;
    Point end = std::ranges::max(ends_of(trace_.processes[child]), {}, &Point::time);
    const std::optional<int> signal = trace_.processes[child].end.signal;
    const Nanos start = trace_.tracks[threads_[child].front()].start;
    const Nanos death = trace_.processes[child].end.time.value_or(end.time);
    if (signal && !is_crash(*signal) && wait.from > std::min(death, end.time) - kMostKillingNs)
        end = {threads_[child].front(), start};
    end.time = std::min(end.time, wait.to);
    if (!is_any) return found_.add(wait, {&end, 1});
    any_child_[wait.track].push_back({std::move(wait), is_polled, end, trace_.processes[first].start});
}

// No event tells which thread started another. It is taken to be the one that waits for its end, or else the
// oldest of those that were last seen not waiting.
std::optional<TrackId> FamilyWaits::starter_in(ProcessId process, TrackId started) const {
    const Nanos time = trace_.tracks[started].start;
    auto start_of = [&](TrackId id) { return trace_.tracks[id].start; };
    if (const auto joiner = joiners_.find(started);
        joiner != joiners_.end() && start_of(joiner->second) < time)
        return joiner->second;
    auto last_active = [&](TrackId id) {
        const Nanos until = std::min(time, trace_.tracks[id].end);
        const auto waits = waiting_.find(id);
        if (waits == waiting_.end()) return until;
        const auto later = waits->second.lower_bound(until);
        return later != waits->second.begin() && std::prev(later)->second >= until ? std::prev(later)->first
                                                                                   : until;
    };
    const std::vector<TrackId>& threads = threads_[process];
    const auto younger = std::ranges::lower_bound(threads, time, {}, start_of);
    if (younger == threads.begin()) return std::nullopt;
    TrackId starter = threads.front();
    for (auto other = younger - std::min(kMostStarters, younger - threads.begin()); other != younger; ++other)
        if (last_active(*other) > last_active(starter)) starter = *other;
    return starter;
}

void FamilyWaits::finish() {
    for (const Wait& wait : found_.waits)
        if (wait.via != Via::kDisk) waiting_[wait.track].emplace(wait.from, wait.to);
    add_starts();
    for (auto& [thread, reapings] : any_child_) add_waits_for_any_child(std::move(reapings), found_);
}

void FamilyWaits::add_starts() {
    auto add_start = [&](TrackId id, Nanos since, Via via, TrackId starter) {
        const Nanos time = trace_.tracks[id].start;
        since = std::clamp(since, trace_.tracks[starter].start, time);
        const Point start{starter, std::min(since, trace_.tracks[starter].end)};
        found_.waits.push_back(
            {.track = id, .from = since, .to = time, .via = via, .need = found_.need_all({&start, 1})});
        if (via == Via::kFork) found_.spawns[starter].push_back(since);
    };
    for (const trace::ProcessInfo& process : trace_.processes) {
        for (TrackId id : threads_[process.id]) {
            const bool is_first = id == threads_[process.id].front();
            const std::optional<ProcessId> from = is_first ? parent_of(process.id) : process.id;
            if (!from || trace_.tracks[id].type != trace::Track::Type::kThread) continue;
            if (is_first && before_exec(process))
                add_start(id, process.start, Via::kExec,
                          std::ranges::max(ends_of(trace_.processes[*from]), {}, &Point::time).track);
            else if (const std::optional<TrackId> starter = starter_in(*from, id))
                add_start(id, is_first ? process.start : INT64_MAX, is_first ? Via::kFork : Via::kThreadStart,
                          *starter);
        }
    }
    for (auto& [thread, times] : found_.spawns) std::ranges::sort(times);
}

}  // namespace luge::analysis::causal
