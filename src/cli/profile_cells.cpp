#include "cli/profile_cells.h"

#include <cmath>

#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::TimeSplit;

constexpr double kLeastRoughError = 0.01;
constexpr double kNotableShare = 0.05;

// The power of ten of the error's first digit.
double step_of(double error) { return std::pow(10, std::floor(std::log10(error))); }

}  // namespace

bool is_rough(uint64_t time_ns, uint64_t error_ns) {
    return error_ns > 0 && static_cast<double>(error_ns) >= kLeastRoughError * static_cast<double>(time_ns);
}

Cell time_cell(double time_ns, uint64_t error_ns) {
    if (!is_rough(static_cast<uint64_t>(time_ns), error_ns)) return {format_duration(time_ns)};
    const double step = step_of(static_cast<double>(error_ns));
    if (time_ns < step / 2) return upper_bound_cell(time_ns, error_ns);
    return {'~' + format_duration(time_ns, step), Style::kNotable};
}

Cell upper_bound_cell(double time_ns, uint64_t error_ns) {
    const auto error = static_cast<double>(error_ns);
    return {'<' + format_duration(time_ns + error, step_of(error)), Style::kNotable};
}

Cell share_cell(uint64_t time_ns, uint64_t error_ns, uint64_t whole_ns) {
    // Only an error of several points takes the decimal away, so that the column still adds up.
    constexpr uint64_t kErrorsInWhole = 40;
    if (!is_rough(time_ns, error_ns)) return {format_percent(time_ns, whole_ns)};
    if (error_ns < whole_ns / kErrorsInWhole || whole_ns == 0)
        return {format_percent(time_ns, whole_ns), Style::kNotable};
    return {fmt::format("{:.0f}%", 100 * static_cast<double>(time_ns) / static_cast<double>(whole_ns)),
            Style::kNotable};
}

Cell error_cell(uint64_t time_ns, uint64_t error_ns) {
    if (!is_rough(time_ns, error_ns)) return {};
    const auto error = static_cast<double>(error_ns);
    return {format_duration(error, step_of(error)), Style::kFaint};
}

Cell calls_cell(const analysis::CallSums& sums, bool is_estimate, bool is_lower_bound) {
    if (sums.calls == 0) return {"-"};
    if (is_lower_bound) return {"≥" + format_count(sums.calls), Style::kNotable};
    if (!is_estimate) return {format_count(sums.calls)};
    const auto calls = static_cast<double>(sums.calls);
    const auto error = static_cast<double>(sums.calls_error());
    const double step = std::max(step_of(std::max(calls / 10, error)), 1.0);
    auto in_steps = [&](double count) {
        return format_count(static_cast<uint64_t>(std::round(count / step) * step));
    };
    return {calls < step / 2 ? '<' + in_steps(calls + error) : '~' + in_steps(calls), Style::kNotable};
}

SplitColumns::SplitColumns(const TimeSplit& shown, std::string_view sort_key) : sort_key_(sort_key) {
    constexpr State kStates[] = {{"cpu", "CPU", &TimeSplit::cpu_ns},
                                 {"kernel", "In kernel", &TimeSplit::kernel_ns},
                                 {"blocked", "Blocked", &TimeSplit::blocked_ns},
                                 {"waiting", "CPU wait", &TimeSplit::waiting_ns}};
    const double notable_ns = kNotableShare * static_cast<double>(shown.known_ns());
    for (const State& state : kStates) {
        const uint64_t time = state.key == "cpu" ? shown.blocked_ns + shown.waiting_ns : shown.*state.time;
        if (state.key == sort_key || static_cast<double>(time) > notable_ns) states_.push_back(state);
    }
}

void SplitColumns::add_headings(std::vector<TableColumn>& columns, int drop_order) const {
    for (const State& state : states_)
        columns.push_back(
            {std::string(state.heading), TableColumn::kNumber, state.key == sort_key_ ? 0 : drop_order});
}

// A part's error shrinks with the square root of its share, as that of a count of samples does.
void SplitColumns::add_cells(std::vector<Cell>& cells, const TimeSplit& split, uint64_t time_ns,
                             uint64_t error_ns) const {
    for (const State& state : states_) {
        const auto part = static_cast<double>(split.*state.time);
        const double error =
            part > 0 ? static_cast<double>(error_ns) * std::sqrt(part / static_cast<double>(time_ns)) : 0;
        cells.push_back(part > 0 ? time_cell(part, static_cast<uint64_t>(error)) : Cell{"-"});
    }
}

std::optional<std::string> luge_remark(const analysis::CallSums& whole) {
    if (!is_rough(whole.total_ns, whole.luge_ns)) return std::nullopt;
    return fmt::format("the program took {}; Luge took {} more, which is in no row",
                       format_duration(static_cast<double>(whole.total_ns)),
                       format_duration(static_cast<double>(whole.luge_ns),
                                       step_of(static_cast<double>(whole.luge_ns)) / 10));
}

}  // namespace luge::cli
