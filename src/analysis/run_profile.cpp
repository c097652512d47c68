#include "analysis/run_profile.h"

#include <algorithm>

namespace luge::analysis {
namespace {

// A thread waits for a CPU in intervals of about a time slice, which samples see whole or not at all.
constexpr double kTimeSliceNs = 2e6;
// Probes also slow the code around them, by up to this share of their own time.
constexpr double kProbeSideEffects = 0.5;

Work work_in(uint64_t time_ns, const TimeSplit& split) {
    return {static_cast<double>(time_ns) - static_cast<double>(split.blocked_ns + split.waiting_ns),
            static_cast<double>(split.blocked_ns - split.idle_ns)};
}

// The time that a few very long calls add, as preempted ones do.
double time_in_tail(const NameStatistics& row) {
    return std::max(static_cast<double>(row.total_ns) -
                        static_cast<double>(row.calls) * static_cast<double>(row.percentile_ns(99)),
                    0.0);
}

}  // namespace

RunProfile::RunProfile(const Selection& selection, std::span<const NameId> shared_ids, size_t names)
    : trace_(selection.trace()),
      shared_ids_(shared_ids.begin(), shared_ids.end()),
      by_name_(names),
      has_samples_(analysis::has_samples(selection) ||
                   std::ranges::any_of(trace_.files,
                                       [](const auto& file) { return !file.recording.sampler.empty(); })),
      has_switches_(
          std::ranges::all_of(trace_.files, [](const auto& file) { return file.recording.has_switches; })) {
    const Profile own = build_profile(selection);
    statistics_ = statistics_of(own, trace_);
    sample_period_ns_ = own.sample_period_ns;
    std::vector<NodeId> ours(own.tree.size(), CallTree::kRoot);
    for (NodeId id = 1; id < own.tree.size(); id++) {
        const CallNode& node = own.tree[id];
        ours[id] = tree_.child(ours[node.parent], shared_ids[node.name]);
        tree_[ours[id]].sums.add(node.sums);
    }
    add_rows();
    add_totals();
    add_work();
}

double RunProfile::load() const {
    const TimeSplit& split = statistics_.whole.total;
    return static_cast<double>(split.waiting_ns) /
           static_cast<double>(std::max<uint64_t>(split.waiting_ns + split.cpu_ns, 1));
}

double RunProfile::split_variance(const TimeSplit& split) const {
    if (has_switches_ || sample_period_ns_ == 0) return 0;
    return load() * (static_cast<double>(split.cpu_ns) + kTimeSliceNs) * kTimeSliceNs;
}

void RunProfile::add_rows() {
    for (const NameStatistics& row : statistics_.rows) {
        NameProfile& name = by_name_[shared_ids_[row.name]];
        name.sums.add_own(row);
        name.has_calls &= row.has_all_calls && trace_.names[row.name].kind != trace::Kind::kSample;
        name.has_exact_calls &= name.has_calls && !row.has_estimated_calls;
        name.is_estimated |= row.is_estimated;
        if (row.timed_calls > 0 && (name.timed == nullptr || row.calls > name.timed->calls))
            name.timed = &row;
    }
}

// The rows' totals cannot be added, since one clone of a function may call another.
void RunProfile::add_totals() {
    std::vector<NameId> path;
    std::vector<uint32_t> open_calls(by_name_.size());
    tree_.walk([&](NodeId id, uint32_t depth) {
        for (; path.size() > depth; path.pop_back()) open_calls[path.back()]--;
        path.push_back(tree_[id].name);
        if (open_calls[path.back()]++ == 0) by_name_[path.back()].sums.add_total(tree_[id].sums);
    });
}

void RunProfile::add_work() {
    by_path_.resize(tree_.size());
    std::vector<double> luge_ns(tree_.size());  // without the callees'
    const std::vector<uint64_t> hidden_ns = tree_.hidden_times();
    for (NodeId id = 1; id < tree_.size(); id++) {
        const CallNode& node = tree_[id];
        const Work total = work_in(node.sums.total_ns, node.sums.total);
        by_path_[id] = total;
        luge_ns[id] = static_cast<double>(node.sums.luge_ns);
        luge_ns[node.parent] -= luge_ns[id];
        by_path_[node.parent].running_ns -= total.running_ns;
        by_path_[node.parent].blocked_ns -= total.blocked_ns;
    }
    by_path_[CallTree::kRoot] = {};
    for (NodeId id = 1; id < tree_.size(); id++) {
        const CallSums& sums = tree_[id].sums;
        Work& work = by_path_[id];
        work = {std::max(work.running_ns, 0.0), std::max(work.blocked_ns, 0.0)};
        // What it takes to start and end an idle wait is no work either.
        if (sums.self.idle_ns > 0 && sums.self.idle_ns == sums.self.blocked_ns && hidden_ns[id] == 0)
            work = {};
        NameProfile& name = by_name_[tree_[id].name];
        name.work = {name.work.running_ns + work.running_ns, name.work.blocked_ns + work.blocked_ns};
        name.doubtful_ns += kProbeSideEffects * std::max(luge_ns[id], 0.0);
        // Samples may have divided the time between the function and its hidden callees.
        name.work_variance +=
            std::min(static_cast<double>(hidden_ns[id]), work.running_ns) * sample_period_ns_;
    }
    for (NameProfile& name : by_name_) {
        name.work_variance += name.sums.self_variance + split_variance(name.sums.self);
        if (name.timed == nullptr) continue;
        // Without context switches, a whole interval off the CPU may have passed for running.
        const double stalls_ns =
            std::max(time_in_tail(*name.timed),
                     has_switches_ || !has_samples_ ? 0 : static_cast<double>(name.timed->max_ns()));
        name.doubtful_ns += std::min(2 * load(), 1.0) * std::min(stalls_ns, name.work.running_ns);
    }
}

}  // namespace luge::analysis
