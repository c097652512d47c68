#include "analysis/profile/time_division.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace luge::analysis {
namespace {

using trace::CodeOwner;
using trace::ThreadState;

// What a probe costs in one function may differ by this share from its mean cost.
constexpr double kProbeCostError = 0.5;
// Less time than this may well have no sample, and is too little to be called unattributed.
constexpr double kLeastUnattributedNs = 1e6;
constexpr double kLeastUnattributedSampledNs = 10e6;

double share(double part, double whole) { return whole > 0 ? part / whole : 0; }

// The summed weights of some samples, by what the thread was doing.
struct Weights {
    double program = 0;  // on the CPU, like `probes` and `stubs`
    double probes = 0;
    double stubs = 0;
    double squared = 0;  // the squared weights of the samples on the CPU
    double blocked = 0;
    double waiting = 0;
    double cost = 0;  // of taking the samples, on the CPU
    double held = 0;  // of taking the samples, while the thread was stopped

    void add(std::span<const SampleGroup> groups) {
        for (const SampleGroup& group : groups) {
            const Sample& sample = *group.example;
            cost += group.cost;
            if (!trace::is_on_cpu(sample.state)) {
                (sample.state == ThreadState::kBlocked ? blocked
                 : sample.owner == CodeOwner::kProgram ? waiting
                                                       : held) += group.weight;
                continue;
            }
            (sample.owner == CodeOwner::kProgram ? program
             : sample.owner == CodeOwner::kProbe ? probes
                                                 : stubs) += group.weight;
            squared += group.squared_weight;
        }
    }
    double running() const { return program + probes + stubs; }
    double all() const { return running() + blocked + waiting + cost + held; }
    // The effective sample size: how many samples of equal weight would tell as much.
    double count() const { return share(running() * running(), squared); }
};

void note_samples(TimeSink& sink, const Spot& spot, const SampleGroup& group, double variance) {
    sink.add_own_variance(spot.node, variance);
    for (NodeId node : spot.untimed) sink.add_samples(node, group, variance);
}

// Paths that have too few samples each to tell how much of their time is Luge's.
class Pool {
public:
    Pool(std::span<Member> members, PoolTraits traits, TimeSink& sink)
        : members_(members), traits_(traits), sink_(sink) {}

    void divide() {
        for (const Member& member : members_) weights_.add(member.groups);
        if (!traits_.is_split) split_by_samples();
        for (Member& member : members_) {
            take_out_sampling(member);
            running_ns_ += member.running_ns;
            probes_ns_ += member.probes_ns;
        }
        estimate_program_share();
        is_unattributed_ =
            traits_.hides_callees && weights_.program == 0 &&
            running_ns_ >= (traits_.has_states ? kLeastUnattributedSampledNs : kLeastUnattributedNs);
        divide_running_time();
        for (const Member& member : members_) divide_blocked_time(member);
    }

private:
    void split_by_samples() {
        const double blocked = weights_.all() > 0 ? weights_.blocked / weights_.all()
                               : traits_.blocks   ? 1
                                                  : 0;
        for (Member& member : members_) {
            member.blocked_ns = member.running_ns * blocked;
            member.waiting_ns = member.running_ns * share(weights_.waiting, weights_.all());
            member.running_ns -= member.blocked_ns + member.waiting_ns;
        }
    }

    // To the kernel, a thread that is stopped for a sample is blocked.
    void take_out_sampling(Member& member) {
        const double taken = weights_.cost + (traits_.is_split ? 0 : weights_.held);
        const double running_ns =
            weights_.running() > 0 ? member.running_ns * taken / (weights_.running() + taken) : 0;
        Weights own;
        own.add(member.groups);
        const double blocked_ns = traits_.is_split ? std::min(own.held, member.blocked_ns) : 0;
        member.running_ns -= running_ns;
        member.blocked_ns -= blocked_ns;
        sink_.credit_luge(member.node, running_ns + blocked_ns, 0);
    }

    // The probes' share is known twice: from their number and their mean cost, and from the samples that hit
    // them. Each counts by how sure it is. The stubs' share is known from samples alone.
    void estimate_program_share() {
        const double expected = std::min(share(probes_ns_, running_ns_), 1.0);
        const double prior_variance = std::pow(kProbeCostError * expected, 2);
        const double count = traits_.has_states ? weights_.count() : 0;
        const double for_one_sample = expected * std::max(1 - expected, kProbeCostError);
        const double trust = share(prior_variance * count, prior_variance * count + for_one_sample);
        const double probes = std::lerp(expected, share(weights_.probes, weights_.running()), trust);
        const double stubs = share(weights_.stubs, weights_.stubs + weights_.program);
        program_share_ = (1 - probes) * (1 - stubs);
        const double stubs_variance = share(stubs * (1 - stubs), count) * (1 - probes);
        luge_variance_ = ((1 - trust) * prior_variance + stubs_variance) * running_ns_ * running_ns_;
    }

    struct Hit {
        Spot spot;
        const SampleGroup* group;
    };

    // The member's samples of the program's code on the CPU.
    std::vector<Hit> hits_of(const Member& member) {
        std::vector<Hit> hits;
        for (const SampleGroup& group : member.groups) {
            if (group.example->owner != CodeOwner::kProgram || !trace::is_on_cpu(group.example->state))
                continue;
            if (!hits.emplace_back(sink_.spot_of(group), &group).spot.is_own) continue;
            own_weight_ += group.weight;
            own_kernel_weight_ += group.example->state == ThreadState::kKernel ? group.weight : 0;
        }
        return hits;
    }

    void divide_running_time() {
        program_ns_ = running_ns_ * program_share_;
        double net_ns = 0;
        std::vector<std::vector<Hit>> hits;
        for (const Member& member : members_) {
            net_ns += std::max(member.running_ns - member.probes_ns, 0.0);
            hits.push_back(hits_of(member));
        }
        own_share_ = weights_.program > 0 ? own_weight_ / weights_.program : 1;
        const double own_variance =
            luge_variance_ * own_share_ * own_share_ +
            share(own_share_ * (1 - own_share_) * program_ns_ * running_ns_, weights_.count());
        own_variance_for_ns_ = share(own_variance, own_share_ * program_ns_);

        for (size_t index = 0; index < members_.size(); index++) {
            Member& member = members_[index];
            const double part = net_ns > 0 ? std::max(member.running_ns - member.probes_ns, 0.0) / net_ns
                                           : share(member.running_ns, running_ns_);
            const double time_ns = program_ns_ * part;
            const double waiting_ns = member.waiting_ns * kept_waiting();
            sink_.credit_luge(member.node, member.running_ns - time_ns + member.waiting_ns - waiting_ns,
                              luge_variance_ * part);
            if (hits[index].empty())
                credit_by_pool(member, time_ns, waiting_ns);
            else
                credit_by_samples(hits[index], time_ns, waiting_ns);
        }
    }

    void credit_by_samples(std::span<const Hit> hits, double time_ns, double waiting_ns) {
        double weight = 0;
        for (const Hit& hit : hits) weight += hit.group->weight;
        for (const auto& [spot, group] : hits) {
            const double part = group->weight / weight;
            sink_.credit(spot.node, group->example->state, time_ns * part);
            sink_.credit(spot.node, ThreadState::kWaiting, waiting_ns * part);
            if (group->example->is_beside_stub) sink_.mark_beside_stub(spot.node, time_ns * part);
            if (spot.is_own) {
                sink_.add_own_variance(spot.node, own_variance_for_ns_ * time_ns * part);
                for (NodeId caller : spot.untimed) sink_.add_samples(caller, *group, group->squared_weight);
                continue;
            }
            // The pool's time is known, so a callee that has nearly all its samples is known nearly as well.
            const double others =
                1 - group->weight / (weights_.program + group->weight / static_cast<double>(group->count));
            note_samples(sink_, spot, *group,
                         group->squared_weight * time_ns / weight * program_ns_ / weights_.program * others);
        }
    }

    void credit_by_pool(Member& member, double time_ns, double waiting_ns) {
        const double own_ns = time_ns * own_share_;
        const double kernel_ns = own_ns * share(own_kernel_weight_, own_weight_);
        const NodeId node = is_unattributed_ ? sink_.unattributed_under(member.node) : member.node;
        sink_.credit(node, ThreadState::kUser, own_ns - kernel_ns);
        sink_.credit(node, ThreadState::kKernel, kernel_ns);
        sink_.credit(node, ThreadState::kWaiting, waiting_ns * own_share_);
        sink_.add_own_variance(node, own_variance_for_ns_ * own_ns);
        member.unsampled_ns = time_ns - own_ns;
        member.unsampled_waiting_ns = waiting_ns * (1 - own_share_);
    }

    void divide_blocked_time(const Member& member) {
        Weights own;
        own.add(member.groups);
        if (own.blocked == 0) return sink_.credit(member.node, ThreadState::kBlocked, member.blocked_ns);
        for (const SampleGroup& group : member.groups) {
            if (group.example->state != ThreadState::kBlocked) continue;
            const double time_ns = member.blocked_ns * group.weight / own.blocked;
            if (group.example->owner != CodeOwner::kProgram) {
                sink_.credit_luge(member.node, time_ns, 0);
                continue;
            }
            const Spot spot = sink_.spot_of(group);
            sink_.credit(spot.node, ThreadState::kBlocked, time_ns);
            note_samples(
                sink_, spot, group,
                time_ns * time_ns * (1 - group.weight / own.blocked) / static_cast<double>(group.count));
        }
    }

    // The program's share of the wait for a CPU. A thread is preempted in proportion to the time that it
    // runs, so the rest falls to Luge's code.
    double kept_waiting() const {
        return weights_.program > 0 || running_ns_ > probes_ns_ ? program_share_ : 1;
    }

    const std::span<Member> members_;
    const PoolTraits traits_;
    TimeSink& sink_;

    Weights weights_;
    double running_ns_ = 0;
    double probes_ns_ = 0;
    double program_share_ = 1;  // of the running time
    double program_ns_ = 0;
    double luge_variance_ = 0;
    // Of the samples in the members' own code, and in their own system calls.
    double own_weight_ = 0;
    double own_kernel_weight_ = 0;
    double own_share_ = 1;  // of the program's time
    double own_variance_for_ns_ = 0;
    bool is_unattributed_ = false;
};

}  // namespace

void divide_time(std::span<Member> members, PoolTraits traits, TimeSink& sink) {
    Pool(members, traits, sink).divide();
}

void credit_outside_calls(std::span<const SampleGroup> groups, NodeId root, TimeSink& sink) {
    for (const SampleGroup& group : groups) {
        const bool is_luges = group.example->owner != CodeOwner::kProgram;
        const bool is_blocked = group.example->state == ThreadState::kBlocked;
        // Luge's wait at start-up delays no call.
        sink.credit_luge(root, group.cost + (is_luges && !is_blocked ? group.weight : 0), 0);
        if (is_luges) continue;
        const Spot spot = sink.spot_of(group);
        sink.credit(spot.node, group.example->state, group.weight);
        // A long wait is one sample, whose length is known.
        note_samples(sink, spot, group, is_blocked ? 0 : group.squared_weight);
    }
}

}  // namespace luge::analysis
