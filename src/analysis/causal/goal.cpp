#include "analysis/causal/goal.h"

#include "analysis/event_values.h"
#include "support/error.h"

namespace luge::analysis::causal {
namespace {

constexpr size_t kMostOpenFlows = 1 << 20;

}  // namespace

void Goal::add(const Call& call, const trace::Name& name, const Dependencies& found) {
    if (!call.begins || !call.is_finished() || !is_replayed(found.trace.tracks[call.track])) return;
    const std::optional<FlowPoint> flow =
        name.role == trace::Role::kFlow ? std::optional(flow_point(call.name, call.arguments)) : std::nullopt;
    if (kind_ == Kind::kRate) {
        if (flow && flow->step != FlowStep::kEnd) return;
        Progress& progress = progress_.try_emplace(call.track, call.end).first->second;
        progress = {std::min(progress.first, call.end), std::max(progress.last, call.end),
                    progress.count + 1};
        count_++;
    } else if (!flow) {
        add_latency({call.track, call.start}, {call.track, call.end}, found.excerpts);
    } else if (flow->step == FlowStep::kStart && open_flows_.size() < kMostOpenFlows) {
        open_flows_[flow->link] = {call.track, call.start};
    } else if (flow->step == FlowStep::kEnd) {
        if (const auto start = open_flows_.extract(flow->link))
            add_latency(start.mapped(), {call.track, call.start}, found.excerpts);
    }
}

void Goal::add_latency(Point start, Point end, const Excerpts& excerpts) {
    count_++;
    real_ns_ += static_cast<double>(end.time - start.time);
    if (!excerpts.touch(start.time, end.time)) return;
    points_.insert(points_.end(), {start, end});
    replayed_ns_ += static_cast<double>(excerpts.within(start.time, end.time));
}

void Goal::finish(std::vector<Point> ends_of_run) {
    if (kind_ == Kind::kEnd) points_ = std::move(ends_of_run);
    if (kind_ == Kind::kEnd && points_.empty()) throw Error("this trace has no threads");
    if (kind_ == Kind::kLatency && replayed_ns_ == 0)
        throw Error(
            "--latency: no call of that name was timed from its start to its end, and took any time; for a "
            "mark, use --progress");
    if (kind_ == Kind::kRate && count_ < 2)
        throw Error("--progress: a rate needs two points, and the trace has {}", count_);
    if (kind_ == Kind::kRate) finish_rate();
}

// A thread that makes progress for most of the time has a rate of its own. The others have one together.
void Goal::finish_rate() {
    Progress all{INT64_MAX, INT64_MIN};
    for (const auto& [track, progress] : progress_)
        all = {std::min(all.first, progress.first), std::max(all.last, progress.last)};
    for (const bool is_lasting : {false, true}) {
        for (const auto& [track, progress] : progress_) {
            if ((2 * (progress.last - progress.first) > all.last - all.first) != is_lasting) continue;
            if (is_lasting || groups_.empty()) groups_.emplace_back();
            groups_.back() = {groups_.back().points + 2, groups_.back().count + progress.count};
            points_.insert(points_.end(), {{track, progress.first}, {track, progress.last}});
        }
    }
}

double Goal::value(std::span<const double> times, double share) const {
    if (kind_ == Kind::kEnd) return std::ranges::max(times) / share;
    double sum = 0;
    if (kind_ == Kind::kLatency) {
        for (size_t index = 0; index < times.size(); index += 2)
            sum += std::max(times[index + 1] - times[index], 0.0);
        return sum / replayed_ns_ * real_ns_ / static_cast<double>(count_);
    }
    for (const Group& group : groups_) {
        const auto [first, last] = std::ranges::minmax(times.first(group.points));
        sum += static_cast<double>(group.count - 1) / std::max(last - first, 1.0);
        times = times.subspan(group.points);
    }
    return sum > 0 ? 1 / sum / share : 0;
}

// For a latency, that is the path of the slowest call.
std::pair<size_t, double> Goal::path_bounds(std::span<const double> times) const {
    if (kind_ != Kind::kLatency)
        return {std::ranges::max_element(times) - times.begin(),
                kind_ == Kind::kRate ? std::ranges::min(times) : 0};
    size_t slowest = 0;
    for (size_t index = 0; index < times.size(); index += 2)
        if (times[index + 1] - times[index] > times[slowest + 1] - times[slowest]) slowest = index;
    return {slowest + 1, times[slowest]};
}

}  // namespace luge::analysis::causal
