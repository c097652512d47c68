#include "analysis/causal/child_waits.h"

#include <array>

namespace luge::analysis::causal {
namespace {

// A thread that has filled its last free slot again this often is taken to schedule by slots.
constexpr int kLeastRefills = 3;

bool is_shell(const std::string& program) {
    return std::ranges::count(std::array{"sh", "dash", "bash", "zsh", "ksh", "mksh", "ash", "fish", "tcsh"},
                              program) > 0;
}

size_t spawned_by(std::span<const Nanos> spawns, Nanos time) {
    return std::ranges::upper_bound(spawns, time) - spawns.begin();
}

// Whether the thread started a child between that wait and the end of the next.
bool goes_on_after(std::span<const Reaping> reapings, size_t index, std::span<const Nanos> spawns) {
    return index + 1 == reapings.size() ||
           spawned_by(spawns, reapings[index + 1].wait.to) > spawned_by(spawns, reapings[index].wait.to);
}

// Children that it started together are waited for together, as in a pipeline or in `a & b & wait`. X
void read_as_shell(std::span<Reaping> reapings, std::span<const Nanos> spawns, Dependencies& found) {
    for (size_t first = 0, last = 0; last < reapings.size(); last++) {
        if (!goes_on_after(reapings, last, spawns)) continue;
        const Nanos since = first > 0 ? reapings[first - 1].wait.to : INT64_MIN;
        for (; first <= last; first++) {
            Wait& wait = reapings[first].wait;
            wait.need = found.need_all({&reapings[first].end, 1});
            if (reapings[first].born <= since && reapings[last].born > since)
                wait.need.points = 0;
            else if (first != last && !reapings[last].is_polled)
                wait.other_need = {wait.need.latch, 0};
        }
    }
}

void read_as_scheduler(std::span<Reaping> reapings, std::span<const Nanos> spawns, Dependencies& found) {
    auto running_at = [&](size_t index) {
        return static_cast<ptrdiff_t>(spawned_by(spawns, reapings[index].wait.to) - index);
    };
    ptrdiff_t slots = 0;
    std::vector<Point> ends;
    for (size_t index = 0; index < reapings.size(); index++) {
        slots = std::max(slots, running_at(index));
        ends.push_back(reapings[index].end);
    }
    int refills = 0;
    for (size_t index = 0; index + 1 < reapings.size(); index++)
        refills += running_at(index) == slots && running_at(index + 1) == slots;
    const LatchId any = found.need_all(ends).latch;
    for (size_t index = 0; index < reapings.size(); index++) {
        const Need own = found.need_all({&ends[index], 1});
        const Need so_many{any, static_cast<uint32_t>(index + 1)};
        const Need least = !goes_on_after(reapings, index, spawns) ? Need{own.latch, 0}
                           : running_at(index) == slots            ? so_many
                                                                   : own;
        reapings[index].wait.need = refills >= kLeastRefills ? so_many : own;
        reapings[index].wait.other_need = refills >= kLeastRefills ? own : least;
    }
}

}  // namespace

void add_waits_for_any_child(std::vector<Reaping> reapings, Dependencies& found) {
    const trace::TrackInfo& track = found.trace.tracks[reapings.front().wait.track];
    (is_shell(found.trace.processes[track.process].program()) ? read_as_shell : read_as_scheduler)(
        reapings, found.spawns[track.id], found);
    for (Reaping& reaping : reapings) found.waits.push_back(std::move(reaping.wait));
}

}  // namespace luge::analysis::causal
