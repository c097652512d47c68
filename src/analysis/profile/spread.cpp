#include "analysis/profile/spread.h"

#include <algorithm>
#include <cmath>

#include "support/parallel.h"
#include "support/progress.h"

namespace luge::analysis {
namespace {

// An outlier differs from the mean by at least this share of it.
constexpr double kNotableShare = 0.1;
constexpr size_t kParticipantsForACore = 8;  // that are measured before their figures are tallied

// The extremes of one figure. It takes the participants in order, and may skip those that have none of it.
class Extremes {
public:
    void add(uint32_t participant, double value) {
        if (value <= 0) return;
        if (participant != next_ && !first_without_) first_without_ = next_;
        next_ = participant + 1;
        if (sum_ == 0 || value < spread_.min)
            std::tie(spread_.min, spread_.min_at) = std::pair(value, participant);
        if (value > spread_.max) std::tie(spread_.max, spread_.max_at) = std::pair(value, participant);
        sum_ += value;
    }
    void add_to_none(double value) { of_none_ += value; }

    // Scales the measurements so that they add up to the row's figure.
    std::optional<Spread> finish(uint32_t participants, uint64_t row, float variance) const {
        if (row == 0) return Spread{};
        if (sum_ + of_none_ == 0) return std::nullopt;
        const auto whole = static_cast<double>(row);
        const double scale = whole / (sum_ + of_none_);
        Spread spread = spread_;
        if (first_without_ || next_ < participants) {
            spread.min = 0;
            spread.min_at = first_without_.value_or(next_);
        }
        spread.min *= scale;
        spread.max *= scale;
        spread.mean = sum_ * scale / participants;
        spread.unit_error = 2 * std::sqrt(static_cast<double>(variance) / whole);
        spread.outlier = find_outlier(spread, participants);
        return spread;
    }

private:
    // Among n figures that differ only by chance, the farthest lies about sqrt(2 ln n) deviations out.
    static std::optional<uint32_t> find_outlier(const Spread& spread, uint32_t participants) {
        constexpr double kTie = 1 + 1e-9;  // of two participants, it is the greater
        const bool is_low = spread.mean - spread.min > kTie * (spread.max - spread.mean);
        const double distance = is_low ? spread.mean - spread.min : spread.max - spread.mean;
        const double deviation = spread.unit_error / 2 * std::sqrt(is_low ? spread.mean : spread.max);
        const double by_chance = (1 + std::sqrt(2 * std::log(participants))) * deviation;
        if (distance <= std::max(kNotableShare * spread.mean, by_chance)) return std::nullopt;
        return is_low ? spread.min_at : spread.max_at;
    }

    Spread spread_;
    double sum_ = 0;
    double of_none_ = 0;  // what belongs to no participant
    uint32_t next_ = 0;
    std::optional<uint32_t> first_without_;
};

struct RowFigures {
    double self_ns = 0;
    double total_ns = 0;
    double calls = 0;
};

// The rows in which each node has a part.
class RowsOfNodes {
public:
    explicit RowsOfNodes(std::span<const CallSums* const> rows) {
        for (uint32_t row = 0; row < rows.size(); row++) {
            if (!rows[row]->origins) continue;
            for (NodeId node : rows[row]->origins->own) parts_.push_back({node, row, true});
            for (NodeId node : rows[row]->origins->total) parts_.push_back({node, row, false});
        }
        std::ranges::sort(parts_, {}, &Part::node);
    }

    std::unordered_map<uint32_t, RowFigures> sum_up(std::span<const NodeFigures> nodes) const {
        std::unordered_map<uint32_t, RowFigures> by_row;
        for (const NodeFigures& figures : nodes) {
            for (const Part& part : std::ranges::equal_range(parts_, figures.node, {}, &Part::node)) {
                RowFigures& sum = by_row[part.row];
                sum.self_ns += part.is_own ? figures.self_ns : 0;
                sum.calls += part.is_own ? figures.calls : 0;
                sum.total_ns += part.is_own ? 0 : figures.total_ns;
            }
        }
        return by_row;
    }

private:
    struct Part {
        NodeId node;
        uint32_t row;
        bool is_own;
    };
    std::vector<Part> parts_;
};

}  // namespace

void Breakdown::keep(Samples&& samples, TimedPaths&& paths, std::span<const SampleGroup> groups,
                     Placement& placement) {
    map_ = std::make_unique<ProfileMap>(selection_, std::move(samples), std::move(paths), groups, placement);
}

void Breakdown::mark_origins(CallTree& tree) {
    map_->add_nodes(tree);
    for (NodeId id = 1; id < tree.size(); id++) tree[id].sums.origins.edit() = {{id}, {id}};
}

std::vector<RowSpread> Breakdown::spread(std::span<const CallSums* const> rows, bool lack_idle_time) {
    struct RowExtremes {
        Extremes self_ns;
        Extremes total_ns;
        Extremes calls;
    };
    const RowsOfNodes rows_of_nodes(rows);
    const auto count = static_cast<uint32_t>(participants_.list.size());
    std::vector<RowExtremes> extremes(rows.size());
    Progress progress("Dividing the rows", count + 1);
    std::vector<std::unordered_map<uint32_t, RowFigures>> batch(kParticipantsForACore * usable_cores());
    for (uint32_t first = 0; first <= count; first += batch.size()) {
        batch.resize(std::min<size_t>(batch.size(), count + 1 - first));
        parallel_for(batch.size(), [&](size_t index, unsigned /*worker*/) {
            batch[index] = rows_of_nodes.sum_up(
                measure_tracks(*map_, participants_.tracks[first + index], lack_idle_time));
            progress.add(1);
        });
        for (uint32_t participant = first; participant < first + batch.size(); participant++) {
            auto add = [&](Extremes& figure, double value) {
                participant < count ? figure.add(participant, value) : figure.add_to_none(value);
            };
            for (const auto& [row, figures] : batch[participant - first]) {
                add(extremes[row].self_ns, figures.self_ns);
                add(extremes[row].total_ns, figures.total_ns);
                add(extremes[row].calls, figures.calls);
            }
        }
    }
    std::vector<RowSpread> spreads;
    for (size_t row = 0; row < rows.size(); row++) {
        const CallSums& sums = *rows[row];
        spreads.push_back({extremes[row].self_ns.finish(count, sums.self_ns, sums.self_variance),
                           extremes[row].total_ns.finish(count, sums.total_ns, sums.total_variance),
                           extremes[row].calls.finish(count, sums.calls, 0)});
    }
    return spreads;
}

}  // namespace luge::analysis
