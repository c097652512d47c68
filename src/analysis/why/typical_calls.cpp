#include "analysis/why/typical_calls.h"

#include <algorithm>
#include <set>

#include "analysis/why/evidence.h"
#include "trace/arguments.h"

namespace luge::analysis {

void TypicalCalls::add(const StretchProfile& profile) {
    count_++;
    sum_.merge(profile);
    std::set<NameId> called;
    for (NodeId id = 1; id < profile.tree.size(); id++) {
        const StretchProfile::Node& node = profile.tree[id];

        OfName& of_name = by_name_[node.name];
        of_name.callers += called.insert(node.name).second;
        of_name.calls += node.calls;
        of_name.weighted_calls += node.weighted_calls;
        if (const std::optional<uint64_t> bytes = bytes_moved(node.longest.arguments))
            of_name.bytes.push_back(*bytes);
    }
}

Times TypicalCalls::mean_of(const Times& sum) const {
    return {.work_ns = sum.work_ns / count_,
            .blocked_ns = sum.blocked_ns / count_,
            .preempted_ns = sum.preempted_ns / count_,
            .luge_ns = sum.luge_ns / count_,
            .kernel_ns = sum.kernel_ns / count_};
}

std::vector<TypicalCalls::Mean> TypicalCalls::means_for(const StretchProfile& profile) const {
    std::vector<Mean> means(profile.tree.size());
    if (count_ == 0) return means;
    std::vector<std::optional<NodeId>> ours(profile.tree.size());
    for (NodeId id = 0; id < profile.tree.size(); id++) {
        NodeId same = StretchProfile::kRoot;
        if (id != StretchProfile::kRoot) {
            const std::optional<NodeId> parent = ours[profile.tree[id].parent];
            if (parent) same = sum_.tree.find(*parent, profile.tree[id].name);
            if (same == StretchProfile::kRoot) continue;
        }
        ours[id] = same;
        const StretchProfile::Node& sum = sum_.tree[same];
        means[id] = {mean_of(sum.own), mean_of(sum.direct), mean_of(sum.total),
                     static_cast<double>(sum.calls) / static_cast<double>(count_)};
    }
    return means;
}

bool TypicalCalls::is_rare(NameId name) const {
    constexpr double kRareShare = 0.1;
    const auto found = by_name_.find(name);
    const uint64_t callers = found != by_name_.end() ? found->second.callers : 0;
    return evidence_.is_always_timed(name) &&
           static_cast<double>(callers) < kRareShare * static_cast<double>(count_);
}

double TypicalCalls::calls_of(NameId name) const {
    const auto found = by_name_.find(name);
    const OfName none;
    const OfName& seen = found != by_name_.end() ? found->second : none;
    const auto mean = [](uint64_t calls, auto among) {
        return static_cast<double>(calls) / std::max(static_cast<double>(among), 1.0);
    };
    if (evidence_.is_always_timed(name)) return mean(seen.calls, count_);
    // Before the function was demoted, all of its calls were timed. Afterwards, too few may have been chosen.
    if (knows_calls_of(name))
        return std::max(mean(seen.calls, seen.callers), mean(seen.weighted_calls, count_));
    return mean(evidence_.counted_calls[name], all_calls_);
}

bool TypicalCalls::knows_calls_of(NameId name) const {
    const auto found = by_name_.find(name);
    return evidence_.is_always_timed(name) ||
           (found != by_name_.end() && found->second.calls >= kLeastChosenCalls);
}

std::optional<uint64_t> TypicalCalls::median_bytes(NameId name) const {
    const auto found = by_name_.find(name);
    if (found == by_name_.end() || found->second.bytes.empty() || is_rare(name)) return std::nullopt;
    std::vector<uint64_t> bytes = found->second.bytes;
    const auto middle = bytes.begin() + static_cast<ptrdiff_t>(bytes.size() / 2);
    std::ranges::nth_element(bytes, middle);
    return *middle;
}

std::optional<uint64_t> number_in(std::string_view arguments, std::string_view key) {
    const std::vector<trace::Argument> all = trace::read_arguments(arguments);
    const trace::Argument* found = trace::find_argument(all, key);
    const double value = found != nullptr ? trace::value_number(found->value) : -1;
    return value >= 0 && value < 0x1p63 ? std::optional(static_cast<uint64_t>(value)) : std::nullopt;
}

std::optional<uint64_t> bytes_moved(std::string_view arguments) {
    const std::optional<uint64_t> asked = number_in(arguments, trace::kBytesKey);
    const std::optional<uint64_t> result = number_in(arguments, trace::kResultKey);
    return result > 0U && (asked || number_in(arguments, "buffers")) ? result : asked;
}

}  // namespace luge::analysis
