#include "analysis/causal/find_waits.h"

#include "analysis/causal/device_waits.h"
#include "analysis/causal/item_waits.h"
#include "analysis/causal/rank_waits.h"
#include "analysis/causal/stream_waits.h"
#include "analysis/causal/team_waits.h"

namespace luge::analysis::causal {
namespace {

using trace::Activity;
using trace::Kind;

// A replay has the first this many calls that may wait, and a share of the rest, up to a bound. So a hundred
// replays take about as long as reading the trace does.
constexpr double kLeastCalls = 20'000;
constexpr double kShareOfCalls = 0.02;
constexpr double kMostCalls = 200'000;

bool may_wait(const trace::Name& name) {
    return name.role == trace::Role::kCall &&
           ((name.kind == Kind::kLibrary && name.activity != Activity::kNone) || name.kind == Kind::kGpu ||
            name.kind == Kind::kMpi || name.kind == Kind::kOpenmp);
}

double share_to_replay(const trace::Trace& trace, const Statistics& statistics, const Goal& goal) {
    double calls = 0;
    for (const NameStatistics& row : statistics.rows)
        if (may_wait(trace.names[row.name]) || (goal.has(row.name) && goal.kind() == Goal::Kind::kLatency))
            calls += static_cast<double>(row.calls - row.counted_calls);
    return std::min(kLeastCalls + kShareOfCalls * calls, kMostCalls) / std::max(calls, 1.0);
}

// A thread without probes tells only when it did not run: before its first sample, and between two that lie
// far apart.
void add_sampled_waits(const Samples& samples, Dependencies& found) {
    for (const auto& [id, of_thread] : samples.by_thread()) {
        const trace::TrackInfo& track = found.trace.tracks[id];
        if (track.type != trace::Track::Type::kSamples) continue;
        Nanos since = found.trace.processes[track.process].start;
        for (const Sample& sample : of_thread) {
            if (!trace::is_on_cpu(sample.state)) continue;
            if (sample.time - since > 3 * sample.weight) found.add({id, since, sample.time - sample.weight});
            since = sample.time + 1;
        }
    }
}

}  // namespace

Dependencies find_waits(const trace::Trace& trace, const Statistics& statistics, const Samples& samples,
                        Goal& goal) {
    Dependencies found(trace, {trace.end, std::min(share_to_replay(trace, statistics, goal), 1.0)});
    ThreadWaits threads(found);
    FamilyWaits family(found);
    StreamWaits streams(found, family);
    TeamWaits teams(found);
    DeviceWaits devices(found);

    Filter wanted;
    for (const trace::Name& name : trace.names)
        if (may_wait(name) || goal.has(name.id)) wanted.only_ids.push_back(name.id);
    if (!wanted.only_ids.empty()) {
        const Selection selection(trace, std::move(wanted), Selection::Ends::kEverywhere);
        CallStream stream(selection, "Finding the waits");
        // How an adapter's library does its waiting is no wait of its own.
        std::vector<Nanos> in_adapter_until(trace.tracks.size(), INT64_MIN);
        while (const Call* call = stream.next()) {
            found.settle_before(call->from);
            const trace::Name& name = trace.names[call->name];
            if (goal.has(name.id)) goal.add(*call, name, found);
            if (!may_wait(name) || !is_replayed(trace.tracks[call->track])) continue;
            if (name.kind == Kind::kOpenmp) teams.add(*call, name.meaning);
            if (name.kind == Kind::kOpenmp || call->start < in_adapter_until[call->track]) continue;
            if (name.kind != Kind::kLibrary) {
                in_adapter_until[call->track] = call->end;
                if (name.kind == Kind::kGpu) devices.add(*call);
            } else if (name.activity == Activity::kInputOutput) {
                streams.add(*call);
            } else if (name.activity == Activity::kJoin) {
                family.add_join(*call, streams.take_poll(call->track));
            } else {
                threads.add(*call, name.activity);
            }
        }
    }
    found.settle_before(INT64_MAX);
    add_rank_waits(found);
    add_sampled_waits(samples, found);
    threads.finish();
    family.finish();
    add_item_waits(found);
    goal.finish(family.ends_of_run());
    return found;
}

}  // namespace luge::analysis::causal
