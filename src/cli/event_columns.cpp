#include "cli/event_columns.h"

#include <fmt/format.h>

#include <cmath>

#include "cli/profile_cells.h"
#include "support/text.h"
#include "support/units.h"

namespace luge::cli {
namespace {

using analysis::EventAmount;
using analysis::EventRatio;
using analysis::EventSum;

// A narrow table drops its own columns first, and then events and ratios in turns.
constexpr int kFirstDropOrder = 8;
constexpr int kLastDropOrder = 42;

// Such an event counts nanoseconds.
bool is_clock(const trace::Name& event) { return event.symbol.find("_CLOCK") != std::string::npos; }

// In full below ten million, and otherwise as `12.3M`. `step` is the place of the last digit that holds.
std::string format_amount(double count, double step) {
    constexpr std::pair<double, char> kUnits[] = {{1e12, 'T'}, {1e9, 'G'}, {1e6, 'M'}};
    count = std::round(count / step) * step;
    for (const auto& [size, letter] : kUnits) {
        if (count < 1e7 || count < size) continue;
        const int decimals = count < 10 * size ? 2 : count < 100 * size ? 1 : 0;
        return fmt::format("{:.{}f}{}", count / size,
                           std::clamp(static_cast<int>(std::lround(std::log10(size / step))), 0, decimals),
                           letter);
    }
    return format_count(static_cast<uint64_t>(count));
}

Cell amount_cell(const trace::Name& event, const EventAmount& amount) {
    if (amount.rounded() == 0) return {"-"};
    if (is_clock(event)) return time_cell(amount.count, amount.error());
    if (!is_rough(amount.rounded(), amount.error())) return {format_amount(amount.count, 1)};
    const auto place = static_cast<double>(std::min(amount.error(), amount.rounded()));
    return {'~' + format_amount(amount.count, std::pow(10, std::floor(std::log10(place)))), Style::kNotable};
}

// A ratio of a few samples would only mislead.
Cell ratio_cell(const std::optional<EventRatio::Value>& ratio) {
    constexpr double kRoughShare = 0.05;
    if (!ratio || ratio->error > ratio->value) return {"-"};
    if (ratio->error <= kRoughShare * ratio->value) return {fmt::format("{:.2f}", ratio->value)};
    return {fmt::format("~{:.{}f}", ratio->value,
                        ratio->error < 0.1 ? 2
                        : ratio->error < 1 ? 1
                                           : 0),
            Style::kNotable};
}

}  // namespace

EventColumns::EventColumns(const trace::Trace& trace, Part part, std::optional<trace::NameId> sorted_by)
    : trace_(trace),
      list_(trace),
      part_(part == Part::kSelf ? &EventSum::self : &EventSum::total),
      sorted_by_(sorted_by) {}

void EventColumns::add_headings(std::vector<TableColumn>& columns) const {
    int drop_order = kLastDropOrder;
    for (trace::NameId event : list_.events) {
        drop_order -= 2;
        columns.push_back({printable(trace_.names[event].text), TableColumn::kNumber,
                           event == sorted_by_ ? 0 : std::max(drop_order, kFirstDropOrder)});
        if (event == sorted_by_) columns.push_back({"with callees", TableColumn::kNumber, kLastDropOrder});
    }
    drop_order = kLastDropOrder - 1;
    for (const EventRatio& ratio : list_.ratios)
        columns.push_back({std::string(ratio.heading), TableColumn::kNumber, drop_order -= 2});
}

void EventColumns::add_cells(std::vector<Cell>& cells, const analysis::CallSums& sums) const {
    for (trace::NameId event : list_.events) {
        const EventSum sum = sums.of_event(event);
        cells.push_back(amount_cell(trace_.names[event], sum.*part_));
        if (event == sorted_by_) cells.push_back(amount_cell(trace_.names[event], sum.total));
    }
    for (const EventRatio& ratio : list_.ratios) cells.push_back(ratio_cell(ratio.of(sums, part_)));
}

void EventColumns::add_remark(std::vector<std::string>& remarks, const analysis::CallSums& whole) const {
    if (list_.events.empty()) return;
    std::vector<std::string> sums;
    for (trace::NameId event : list_.events) {
        const EventAmount total = whole.of_event(event).total;
        sums.push_back(fmt::format("{} {}",
                                   total.rounded() > 0 ? amount_cell(trace_.names[event], total).text : "0",
                                   trace_.names[event].text));
    }
    remarks.push_back(fmt::format(
        "events are counted {}; in all, the program had {}",
        part_ == &EventSum::self ? "without callees, and with them under --sort total" : "with callees",
        fmt::join(sums, ", ")));
}

}  // namespace luge::cli
