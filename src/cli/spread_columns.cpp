#include "cli/spread_columns.h"

#include <algorithm>
#include <cmath>

#include "cli/profile_cells.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::Across;
using analysis::RowSpread;
using analysis::Spread;

// In the order of Across.
constexpr std::string_view kPlurals[] = {"ranks", "processes", "threads"};
constexpr std::string_view kSingulars[] = {"rank", "process", "thread"};

struct FigureWords {
    std::optional<Spread> RowSpread::*spread;
    std::string_view in_prose;
    std::string_view in_json;
    std::string_view in_csv;
    std::string_view csv_unit;
};
// In the order of SpreadColumns::Figure.
constexpr FigureWords kFigures[] = {{&RowSpread::self_ns, "self time", "self_ns", "Self", "Ns"},
                                    {&RowSpread::total_ns, "total time", "total_ns", "Total", "Ns"},
                                    {&RowSpread::calls, "calls", "calls", "Calls", ""}};

}  // namespace

Option across_option() {
    return {.name = "--across",
            .value = "WHAT",
            .help = "Each row's least, mean and greatest, and its outlier, over",
            .choices = {std::begin(kPlurals), std::end(kPlurals)}};
}

SpreadColumns::SpreadColumns(const Arguments& arguments, const analysis::Selection& selection, Figure figure)
    : trace_(selection.trace()), figure_(figure) {
    if (const std::optional<std::string> what = arguments.value("--across"))
        breakdown_ = std::make_unique<analysis::Breakdown>(
            selection, static_cast<Across>(std::ranges::find(kPlurals, *what) - std::begin(kPlurals)));
}

void SpreadColumns::measure(std::span<const analysis::CallSums* const> rows, bool lack_idle_time) {
    if (!breakdown_) return;
    const std::vector<RowSpread> spreads = breakdown_->spread(rows, lack_idle_time);
    for (size_t row = 0; row < rows.size(); row++) spreads_[rows[row]] = spreads[row];
}

int SpreadColumns::id_of(uint32_t participant) const {
    const analysis::Participants& all = breakdown_->participants();
    const auto [process, track] = all.list[participant];
    return all.across == Across::kRanks       ? trace_.processes[process].rank.value_or(0)
           : all.across == Across::kProcesses ? trace_.processes[process].pid
                                              : trace_.tracks[track].tid;
}

std::string SpreadColumns::label_of(uint32_t participant) const {
    const analysis::Participants& all = breakdown_->participants();
    const auto [process, track] = all.list[participant];
    if (all.across == Across::kRanks) return fmt::format("rank {}", id_of(participant));
    const bool has_own_name = all.across == Across::kThreads && !trace_.tracks[track].is_background() &&
                              !trace_.tracks[track].name.empty();
    const std::optional<int> rank = trace_.processes[process].rank;
    return fmt::format("{} {}{}", id_of(participant),
                       has_own_name ? trace_.tracks[track].name : trace_.processes[process].program(),
                       rank ? fmt::format(", rank {}", *rank) : "");
}

void SpreadColumns::add_headings(std::vector<TableColumn>& columns) const {
    if (breakdown_)
        columns.insert(columns.end(),
                       {{"Least"}, {"Average"}, {"Greatest"}, {"Outlier", TableColumn::kText}});
}

void SpreadColumns::add_cells(std::vector<Cell>& cells, const analysis::CallSums& row,
                              bool has_estimated_calls) const {
    if (!breakdown_) return;
    const std::optional<Spread>& spread = spreads_.at(&row).*kFigures[static_cast<size_t>(figure_)].spread;
    if (!spread || spread->max == 0) {
        cells.insert(cells.end(), {{"-"}, {"-"}, {"-"}, {}});
        return;
    }
    const bool is_self = figure_ == Figure::kSelf;
    const double share_in_doubt =
        static_cast<double>(is_self ? row.self_error_ns() : row.total_error_ns()) /
        static_cast<double>(std::max<uint64_t>(is_self ? row.self_ns : row.total_ns, 1));
    auto cell = [&](double value, double error) -> Cell {
        if (figure_ != Figure::kCalls)
            return value > 0 ? time_cell(value, std::llround(std::max(error, value * share_in_doubt)))
                             : Cell{"0"};
        if (value < 10 && value != std::round(value)) return {fmt::format("{:.3g}", value)};
        return value > 0 ? calls_cell({.calls = static_cast<uint64_t>(std::llround(value))},
                                      has_estimated_calls, false)
                         : Cell{"0"};
    };
    cells.push_back(cell(spread->min, spread->unit_error * std::sqrt(spread->min)));
    cells.push_back(cell(spread->mean, 0));
    cells.push_back(cell(spread->max, spread->unit_error * std::sqrt(spread->max)));
    cells.push_back(spread->outlier
                        ? Cell{(spread->outlier == spread->max_at ? "↑ " : "↓ ") + label_of(*spread->outlier)}
                        : Cell{});
}

void SpreadColumns::add_remark(std::vector<std::string>& remarks) const {
    if (!breakdown_) return;
    const analysis::Participants& all = breakdown_->participants();
    const auto across = static_cast<size_t>(all.across);
    remarks.push_back(
        fmt::format("least, average and greatest are of the {} of {}; one without the row counts as 0",
                    kFigures[static_cast<size_t>(figure_)].in_prose,
                    format_count(all.list.size(), kSingulars[across], kPlurals[across])));
}

std::string SpreadColumns::csv_heads() const {
    std::string heads;
    for (const FigureWords& figure : kFigures)
        heads += fmt::format(R"(,"{0}Min{1}","{0}Mean{1}","{0}Max{1}","{0}MinAt","{0}MaxAt","{0}Outlier")",
                             figure.in_csv, figure.csv_unit);
    return breakdown_ ? heads : "";
}

std::string SpreadColumns::csv_fields(const analysis::CallSums& row) const {
    std::string fields;
    if (!breakdown_) return fields;
    for (const FigureWords& figure : kFigures) {
        const std::optional<Spread>& spread = spreads_.at(&row).*figure.spread;
        fields += spread ? fmt::format(",{:.0f},{:.6f},{:.0f},{},{},{}", spread->min, spread->mean,
                                       spread->max, id_of(spread->min_at), id_of(spread->max_at),
                                       spread->outlier ? std::to_string(id_of(*spread->outlier)) : "")
                         : ",,,,,,";
    }
    return fields;
}

void SpreadColumns::add_json(Json::Members& members, const analysis::CallSums& row) const {
    if (!breakdown_) return;
    Json::Members figures;
    for (const FigureWords& figure : kFigures) {
        const std::optional<Spread>& spread = spreads_.at(&row).*figure.spread;
        figures.emplace_back(
            figure.in_json,
            spread ? Json::object({{"min", std::llround(spread->min)},
                                   {"mean", spread->mean},
                                   {"max", std::llround(spread->max)},
                                   {"min_at", id_of(spread->min_at)},
                                   {"max_at", id_of(spread->max_at)},
                                   {"outlier", spread->outlier ? Json(id_of(*spread->outlier)) : Json()}})
                   : Json());
    }
    members.emplace_back("across", Json::object(figures));
}

void SpreadColumns::add_whole_json(Json::Members& members) const {
    if (!breakdown_) return;
    const analysis::Participants& all = breakdown_->participants();
    members.emplace_back(kPlurals[static_cast<size_t>(all.across)], all.list.size());
}

}  // namespace luge::cli
