// What a replay measures: the end of the run, the latency of some calls, or the rate of a progress point.
#pragma once

#include <unordered_map>

#include "analysis/causal/dependencies.h"

namespace luge::analysis::causal {

class Goal {
public:
    enum class Kind : uint8_t { kEnd, kLatency, kRate };

    // `names` has a flag for each name, unless the goal is the end.
    Goal(Kind kind, std::vector<uint8_t> names) : kind_(kind), names_(std::move(names)) {}

    Kind kind() const { return kind_; }
    bool has(NameId name) const { return kind_ != Kind::kEnd && names_[name] != 0; }
    void add(const Call& call, const trace::Name& name, const Dependencies& found);
    // Throws an Error if the calls were too few to measure.
    void finish(std::vector<Point> ends_of_run);

    // How many calls or marks the trace has.
    uint64_t count() const { return count_; }
    // The points whose times in a replay give the goal's value.
    const std::vector<Point>& points() const { return points_; }
    // The time that the run takes, a call on average, or from one progress point to the next. `times` is by
    // point. Only `share` of the run has been replayed.
    double value(std::span<const double> times, double share) const;
    // The point at which the critical path ends, and the time at which it begins.
    std::pair<size_t, double> path_bounds(std::span<const double> times) const;

private:
    struct Progress {
        Nanos first = 0;
        Nanos last = 0;
        uint64_t count = 0;
    };
    // Threads that take turns at making progress. Their first and last points alternate.
    struct Group {
        size_t points = 0;
        uint64_t count = 0;
    };

    void add_latency(Point start, Point end, const Excerpts& excerpts);
    void finish_rate();

    Kind kind_;
    std::vector<uint8_t> names_;
    uint64_t count_ = 0;
    std::vector<Point> points_;  // for a latency, starts and ends in turn
    double replayed_ns_ = 0;     // of those calls, within the excerpts
    double real_ns_ = 0;         // of all calls
    std::unordered_map<uint64_t, Point> open_flows_;
    std::map<TrackId, Progress> progress_;
    std::vector<Group> groups_;
};

}  // namespace luge::analysis::causal
