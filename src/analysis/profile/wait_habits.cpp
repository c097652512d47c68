#include "analysis/profile/wait_habits.h"

#include <algorithm>
#include <mutex>

#include "analysis/profile/pace.h"
#include "analysis/profile/wait_kinds.h"
#include "trace/arguments.h"

namespace luge::analysis {
namespace {

using trace::Activity;
using trace::Span;

// Taking a job from a queue, with cold caches, takes less than this. Starting a thread takes more than that.
constexpr Nanos kNoWorkNs = 50'000;
constexpr Nanos kThreadStartNs = 5'000;
constexpr Nanos kWorkPerPrelude = 10;
// A preemption may make any one iteration look different.
constexpr double kMostIterations = 0.6;
// A smaller share of a site's time is a stray call, and no habit.
constexpr double kStrayShare = 0.05;

struct Wait {
    Nanos start = 0;
    Nanos end = 0;
    Nanos part_start = 0;  // of the part that lies in one block
    Nanos iteration_start = 0;
    Nanos busy_before_ns = 0;  // the iteration's time outside waits
    Nanos busy_ns = 0;
    Nanos requested_ns = 0;
    uint64_t object = 0;  // the address of a condition variable or the like
    int descriptor = 0;
    bool has_arguments = false;
    bool follows_request = false;
    bool has_timed_out = false;
    bool reads_file = false;

    Nanos length() const { return std::max<Nanos>(end - start, 0); }
};

using Waits = std::map<std::pair<WaitSite, trace::TrackId>, std::vector<Wait>>;

void read_note(const trace::Note& note, const KnownCall& call, Wait& wait) {
    const std::vector<trace::Argument> values = trace::read_arguments(note.bytes);
    auto text = [&](std::string_view key) {
        const trace::Argument* found = trace::find_argument(values, key);
        const auto* string = found != nullptr ? std::get_if<std::string>(&found->value) : nullptr;
        return string != nullptr ? std::string_view(*string) : "";
    };
    auto number = [&](std::string_view key) -> Nanos {
        const trace::Argument* found = trace::find_argument(values, key);
        const double value = found != nullptr ? trace::value_number(found->value) : -1;
        return value >= 0 && value < trace::kMaxTime ? static_cast<Nanos>(value) : -1;
    };
    if (note.type == trace::kResultNote) {
        wait.has_timed_out =
            text(trace::kErrorKey) == "ETIMEDOUT" || (number(trace::kResultKey) == 0 && call.zero_is_timeout);
        return;
    }
    wait.has_arguments = true;
    if (values.empty()) return;
    if (const auto* address = std::get_if<trace::Address>(&values[0].value))
        wait.object = address->value;
    else
        wait.descriptor = static_cast<int>(number("fd"));
    wait.requested_ns = std::max<Nanos>(number(trace::kRequestedKey), 0);
    const std::string_view path = text(trace::kPathKey);
    const bool is_stream = path.empty() ? !text(trace::kPeerKey).empty() || !text("local").empty()
                                        : !path.starts_with('/') || path.starts_with("/dev/pts/") ||
                                              path.starts_with("/dev/tty");
    wait.reads_file = !is_stream;
}

class WaitFinder {
public:
    WaitFinder(const trace::Trace& trace, const WantedWaits& wanted)
        : trace_(trace), wanted_(wanted), is_iteration_(trace.names.size()) {
        for (const auto& [iteration, wait] : wanted) is_iteration_[iteration] = true;
        for (const trace::Name& name : trace.names) {
            is_wait_.push_back(wait_kind(name).has_value());
            known_.push_back(known_call(name));
        }
    }

    void add(const trace::BlockReader& reader, std::span<const Span> spans) {
        std::vector<Found> found;
        std::map<NameId, size_t>
            ends;  // of the last iteration of each name, so that a recursion is one iteration
        for (size_t index = 0; index < spans.size(); index++) {
            if (!is_iteration_[spans[index].name] || index < ends[spans[index].name]) continue;
            const size_t end = std::min<size_t>(index + 1 + spans[index].descendants, spans.size());
            ends[spans[index].name] = end;
            search_iteration(spans.first(end), index, found);
        }
        std::ranges::sort(found, {}, &Found::span);
        for (const trace::Note& note : reader.notes()) {
            if (!note.span || (note.type != trace::kArgumentsNote && note.type != trace::kResultNote))
                continue;
            for (Found& each : std::ranges::equal_range(found, size_t{*note.span}, {}, &Found::span))
                read_note(note, known_[each.site.wait], each.wait);
        }
        const std::scoped_lock lock(mutex_);
        for (const Found& each : found) waits_[{each.site, reader.block().header.track}].push_back(each.wait);
    }

    // In order of time. A wait that crosses blocks has its arguments in the first and its result in the last.
    Waits finish() {
        for (auto& [where, parts] : waits_) {
            std::ranges::sort(parts, {}, [](const Wait& wait) {
                return std::tuple(wait.start, wait.part_start, wait.end);
            });
            std::vector<Wait> whole;
            for (const Wait& part : parts) {
                if (whole.empty() || whole.back().start != part.start) whole.push_back(part);
                whole.back().end = part.end;
                whole.back().has_timed_out |= part.has_timed_out;
            }
            // One that began before the time range tells too little, unless it is all there is.
            if (std::ranges::any_of(whole, &Wait::has_arguments))
                std::erase_if(whole, [](const Wait& wait) { return !wait.has_arguments; });
            parts = std::move(whole);
        }
        return std::move(waits_);
    }

private:
    struct Found {
        size_t span;
        WaitSite site;
        Wait wait;
    };

    bool asks_for_something(const trace::Name& name) const {
        return name.activity == Activity::kSignal || name.activity == Activity::kBroadcast ||
               (name.activity == Activity::kInputOutput && known_[name.id].sends);
    }

    void search_iteration(std::span<const Span> spans, size_t first, std::vector<Found>& found) const {
        const Span& iteration = spans[first];
        const size_t known = found.size();
        std::vector<NameId> callers{iteration.name};
        Nanos waited_ns = 0;
        bool has_asked = false;
        for (size_t index = first + 1; index < spans.size(); index++) {
            const Span& span = spans[index];
            if (span.depth <= iteration.depth) break;
            callers.resize(span.depth - iteration.depth);
            if (!is_wait_[span.name]) {
                has_asked |= asks_for_something(trace_.names[span.name]);
                callers.push_back(span.name);
                continue;
            }
            if (wanted_.contains({iteration.name, span.name})) {
                found.push_back({index,
                                 {iteration.name, span.name, callers.back()},
                                 {.start = span.start,
                                  .end = span.has_duration() ? span.end : span.to,
                                  .part_start = span.from,
                                  .iteration_start = iteration.start,
                                  .busy_before_ns = span.start - iteration.start - waited_ns,
                                  .follows_request = has_asked}});
            }
            waited_ns += span.to - span.from;
            index += span.descendants;
        }
        for (Found& each : std::span(found).subspan(known))
            each.wait.busy_ns = iteration.to - iteration.from - waited_ns;
    }

    const trace::Trace& trace_;
    const WantedWaits& wanted_;
    std::vector<bool> is_iteration_;  // by name
    std::vector<bool> is_wait_;
    std::vector<KnownCall> known_;
    std::mutex mutex_;
    Waits waits_;
};

// A brief thread is a piece of work, which somebody has handed out. These are by process, and sorted.
std::vector<std::vector<Nanos>> starts_of_brief_threads(const trace::Trace& trace) {
    std::vector<Nanos> longest(trace.processes.size());
    for (const trace::TrackInfo& track : trace.tracks)
        longest[track.process] = std::max(longest[track.process], track.end - track.start);
    std::vector<std::vector<Nanos>> starts(trace.processes.size());
    for (const trace::TrackInfo& track : trace.tracks)
        if (track.type == trace::Track::Type::kThread &&
            2 * (track.end - track.start) < longest[track.process])
            starts[track.process].push_back(track.start);
    for (std::vector<Nanos>& of_process : starts) std::ranges::sort(of_process);
    return starts;
}

void add_iteration(std::span<const Wait> waits, std::span<const Nanos> thread_starts,
                   trace::WaitVotes& votes) {
    const Wait& first = waits.front();
    const auto started = std::ranges::lower_bound(thread_starts, first.iteration_start);
    const bool has_started_thread =
        started != thread_starts.end() && *started < first.end && first.busy_before_ns > kThreadStartNs;
    votes.iterations++;
    votes.leading_iterations += !first.follows_request && !has_started_thread &&
                                first.busy_before_ns < std::max(kNoWorkNs, first.busy_ns / kWorkPerPrelude);
    votes.empty_iterations += first.busy_ns < kNoWorkNs;
    for (const Wait& wait : waits) {
        const Nanos length = wait.length();
        votes.all_ns += length;
        votes.like_first_ns +=
            wait.object == first.object && wait.descriptor == first.descriptor ? length : 0;
        votes.files_ns += wait.reads_file ? length : 0;
        // An iteration that polls for a reply ends with the poll that succeeds.
        votes.paced_ns += wait.has_timed_out && waits.back().has_timed_out ? length : 0;
    }
}

double share_of(uint64_t part, uint64_t whole) {
    const double share = static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(whole, 1));
    return share < kStrayShare ? 0 : share > 1 - kStrayShare ? 1 : share;
}

// Python's time.sleep() turns its length into a deadline.
bool is_python(const trace::Trace& trace, const WaitSite& site) {
    const std::string_view module = trace.module_name(site.caller);
    return trace.names[site.caller].kind == trace::Kind::kPython || module.starts_with("python") ||
           module.starts_with("libpython");
}

}  // namespace

WaitHabits habits_from(const trace::WaitVotes& votes) {
    auto are_most = [&](uint64_t iterations) {
        return static_cast<double>(iterations) > kMostIterations * static_cast<double>(votes.iterations);
    };
    return {
        .paced_share = share_of(votes.paced_ns, votes.all_ns),
        .leading_share = are_most(votes.leading_iterations) ? share_of(votes.like_first_ns, votes.all_ns) : 0,
        .is_whole_iteration = are_most(votes.empty_iterations),
        .is_on_main_thread = 2 * votes.main_thread_ns > votes.all_ns,
        .reads_files = 2 * votes.files_ns > votes.all_ns};
}

std::map<trace::TrackId, VotesBySite> count_wait_votes(const Selection& selection,
                                                       const WantedWaits& wanted) {
    if (wanted.empty()) return {};
    const trace::Trace& trace = selection.trace();
    WaitFinder finder(trace, wanted);
    selection.for_each_block([&](const trace::BlockReader& reader, std::span<Span> spans, unsigned) {
        finder.add(reader, spans);
    });

    const std::vector<std::vector<Nanos>> thread_starts = starts_of_brief_threads(trace);
    std::map<trace::TrackId, VotesBySite> all_votes;
    for (const auto& [where, waits] : finder.finish()) {
        const WaitSite& site = where.first;
        const trace::TrackInfo& track = trace.tracks[where.second];
        trace::WaitVotes& votes = all_votes[track.id][site];
        for (auto first = waits.begin(); first != waits.end();) {
            const auto end = std::find_if(first, waits.end(), [&](const Wait& wait) {
                return wait.iteration_start != first->iteration_start;
            });
            add_iteration({first, end}, thread_starts[track.process], votes);
            first = end;
        }
        if (track.tid == trace.processes[track.process].pid) votes.main_thread_ns = votes.all_ns;
        if (wait_kind(trace.names[site.wait]) != WaitKind::kSleep) continue;
        std::vector<Sleep> sleeps;
        sleeps.reserve(waits.size());
        for (const Wait& wait : waits) sleeps.push_back({wait.start, wait.end, wait.requested_ns});
        // The other ways to sleep take no deadline, so they lack a length only if it is 0.
        if (!known_call(trace.names[site.wait]).may_take_deadline)
            std::erase_if(sleeps, [](const Sleep& sleep) { return sleep.requested_ns == 0; });
        votes.paced_ns += paced_time(std::move(sleeps), !is_python(trace, site));
    }
    return all_votes;
}

}  // namespace luge::analysis
