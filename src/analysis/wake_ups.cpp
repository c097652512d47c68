#include "analysis/wake_ups.h"

#include <algorithm>

#include "trace/arguments.h"

namespace luge::analysis {
namespace {

using trace::Activity;

bool falls_within(const Release& release, const ThreadWait& wait) {
    return release.process == wait.process && release.object == wait.object && release.time >= wait.start &&
           release.time <= wait.end;
}

// A wait at a barrier is a release too, but does not end itself.
bool can_end(const Release& release, const ThreadWait& wait) {
    return falls_within(release, wait) && release.track != wait.track;
}

}  // namespace

std::vector<Release> releases_during(std::span<const Release> releases, const ThreadWait& wait) {
    std::vector<Release> during;
    for (auto next = std::ranges::lower_bound(releases, Release{wait.process, wait.object, wait.start, 0});
         next != releases.end() && falls_within(*next, wait); ++next)
        if (can_end(*next, wait)) during.push_back(*next);
    return during;
}

uint64_t object_of(std::string_view arguments) {
    const std::vector<trace::Argument> all = trace::read_arguments(arguments);
    const auto* address = all.empty() ? nullptr : std::get_if<trace::Address>(&all[0].value);
    return address != nullptr ? address->value : 0;
}

std::vector<uint64_t> WakeUps::begin(uint32_t lane, const Call& call, std::optional<uint64_t> address) {
    const Activity activity = trace_.names[call.name].activity;
    if (!trace::wakes_thread(activity) && !trace::awaits_thread(activity)) return {};
    const Object object{trace_.tracks[call.track].process, address ? *address : object_of(call.arguments)};
    std::vector<uint64_t> links;
    if (const auto open = open_.find(object); open != open_.end() && trace::wakes_thread(activity)) {
        const Release release{object.first, object.second, call.start, call.track};
        for (auto next = open->second.upper_bound(call.start); next != open->second.end(); ++next) {
            Wait& wait = *next->second;
            if (!can_end(release, wait)) continue;
            // A thread that a lock's release woke may have found it taken again. Only the last to come to a
            // barrier matters.
            if (wait.link && (activity == Activity::kSignal || activity == Activity::kBroadcast)) continue;
            wait.link = links.emplace_back(++last_link_);
            wait.release = release;
            if (activity == Activity::kUnlock || activity == Activity::kSignal) break;
        }
    }
    if (trace::awaits_thread(activity) && call.is_finished()) {
        const auto [wait, is_new] =
            waits_.try_emplace({lane, call.start, call.name},
                               Wait{{object.first, object.second, call.start, call.end, call.track}});
        if (is_new) open_[object].emplace(call.end, &wait->second);
    }
    return links;
}

std::optional<Release> WakeUps::end_wait_with_release(uint32_t lane, NameId name, Nanos start) {
    const auto found = waits_.find({lane, start, name});
    const Release release = found != waits_.end() ? found->second.release : Release();
    return end_wait(lane, name, start) ? std::optional(release) : std::nullopt;
}

std::optional<uint64_t> WakeUps::end_wait(uint32_t lane, NameId name, Nanos start) {
    if (!trace::awaits_thread(trace_.names[name].activity)) return std::nullopt;
    const auto found = waits_.find({lane, start, name});
    if (found == waits_.end()) return std::nullopt;
    const Wait wait = found->second;
    const Object object{wait.process, wait.object};
    std::multimap<Nanos, Wait*>& open = open_[object];
    const auto [first, last] = open.equal_range(wait.end);
    open.erase(std::find_if(first, last, [&](const auto& entry) { return entry.second == &found->second; }));
    if (open.empty()) open_.erase(object);
    waits_.erase(found);
    return wait.link;
}

}  // namespace luge::analysis
