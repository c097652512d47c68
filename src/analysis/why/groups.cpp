#include "analysis/why/groups.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/why/wording.h"

namespace luge::analysis {
namespace {

// How many times longer the longest extra time of a group may be than its shortest.
constexpr double kWidestGroup = 8;
constexpr double kNarrowestGroup = 3;  // if there has to be a cut, so that a tail is not cut off call by call
// From this length on, samples find the counted calls that a chosen call would stand for.
constexpr Nanos kSampledCallNs = 5'000'000;

struct Member {
    const PickedCall* call;
    const Cause* cause;
    Nanos extra_ns;

    // Interruptions strike by time and not by call, and a timed call takes far longer than a counted one.
    double weight() const {
        const bool stands_for_others = cause->is_the_programs() && call->duration < kSampledCallNs;
        return call->weight * static_cast<double>(stands_for_others ? call->chosen_from : 1);
    }
};

// Where the group of the longest calls starts: at the widest gap that leaves it narrow enough.
size_t start_of_last_group(std::span<const Member> members) {
    const auto extra = [&](size_t index) { return static_cast<double>(members[index].extra_ns); };
    const double longest = extra(members.size() - 1);
    if (extra(0) * kWidestGroup >= longest) return 0;
    size_t start = 0;
    for (size_t index = members.size() - 1; extra(index) * kWidestGroup >= longest; index--) {
        if (extra(index - 1) * kNarrowestGroup < longest &&
            (start == 0 || extra(index) / extra(index - 1) > extra(start) / extra(start - 1)))
            start = index;
    }
    return start;
}

CauseGroup group_of(std::span<const Member> members) {
    CauseGroup group{.least_extra_ns = members.front().extra_ns, .most_extra_ns = members.back().extra_ns};
    std::set<trace::TrackId> holders;
    for (const Member& member : members) {
        group.calls += member.weight();
        group.is_estimated |= member.weight() > 1;
        group.total_extra_ns += member.weight() * static_cast<double>(member.extra_ns);
        if (const std::optional<Holder>& holder = member.cause->holder) holders.insert(holder->stretch.track);
    }
    group.holders.assign(holders.begin(), holders.end());
    double seen = 0;
    const Member& middle = *std::ranges::find_if(
        members, [&](const Member& member) { return (seen += member.weight()) >= group.calls / 2; });
    group.cause = *middle.cause;
    group.example = *middle.call;
    group.median_extra_ns = middle.extra_ns;
    return group;
}

}  // namespace

std::vector<CauseGroup> group_by_cause(const Evidence& evidence, NameId own_name,
                                       std::span<const PickedCall> calls, std::span<const Cause> causes,
                                       Nanos median_ns) {
    // Calls that a reader could not tell apart belong together.
    std::map<std::string, std::vector<Member>> by_gist;
    for (size_t index = 0; index < calls.size(); index++) {
        // What interrupted a counted call may as well have interrupted its caller.
        const Cause::Type type = causes[index].type;
        if (!calls[index].is_timed() && (type == Cause::Type::kPreempted || type == Cause::Type::kLuge))
            continue;
        by_gist[gist_of(evidence, own_name, causes[index], calls[index].is_timed())].push_back(
            {&calls[index], &causes[index], std::max<Nanos>(calls[index].duration - median_ns, 1)});
    }
    std::vector<CauseGroup> groups;
    for (auto& [gist, members] : by_gist) {
        std::ranges::sort(members, {}, [](const Member& member) {
            return std::pair(member.extra_ns, member.call->stretch.from);
        });
        for (std::span<const Member> rest = members; !rest.empty();) {
            const size_t start = start_of_last_group(rest);
            CauseGroup& group = groups.emplace_back(group_of(rest.subspan(start)));
            group.description =
                describe_group(evidence, own_name, group, rest.size() - start < members.size());
            rest = rest.first(start);
        }
    }
    std::ranges::stable_sort(groups, {}, [](const CauseGroup& each) {
        return std::pair(!each.cause.is_the_programs(), -each.total_extra_ns);
    });
    return groups;
}

}  // namespace luge::analysis
