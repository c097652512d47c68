#include "analysis/profile/call_tree_sink.h"

#include <algorithm>

namespace luge::analysis {
namespace {

using trace::ThreadState;

uint64_t whole_ns(double time) {
    return static_cast<uint64_t>(std::clamp<double>(time + 0.5, 0, trace::kMaxTime));
}

}  // namespace

void CallTreeSink::add_errors_of_untimed_totals() {
    for (const auto& [node, variance] : untimed_variances_)
        tree_[node].sums.total_variance += static_cast<float>(variance);
}

void CallTreeSink::credit(NodeId node, ThreadState state, double time_ns) {
    CallSums& sums = tree_[node].sums;
    const uint64_t time = whole_ns(time_ns);
    sums.self_ns += time;
    if (state == ThreadState::kBlocked) {
        sums.self.blocked_ns += time;
        sums.self.idle_ns += traits_.is_lasting ? time : 0;
    } else if (state == ThreadState::kWaiting) {
        sums.self.waiting_ns += time;
    } else if (traits_.has_switches || traits_.has_states) {
        sums.self.cpu_ns += time;
        sums.self.kernel_ns += state == ThreadState::kKernel ? time : 0;
    }
}

void CallTreeSink::credit_luge(NodeId node, double time_ns, double variance) {
    tree_[node].sums.luge_ns += whole_ns(time_ns);
    tree_[node].sums.total_variance += static_cast<float>(variance);
}

void CallTreeSink::mark_beside_stub(NodeId node, double time_ns) {
    tree_[node].sums.self.beside_stubs_ns += whole_ns(time_ns);
}

void CallTreeSink::add_own_variance(NodeId node, double variance) {
    tree_[node].sums.self_variance += static_cast<float>(variance);
}

void CallTreeSink::add_samples(NodeId node, const SampleGroup& group, double variance) {
    tree_[node].sums.samples += group.count;
    add_untimed_variance(node, variance);
}

}  // namespace luge::analysis
