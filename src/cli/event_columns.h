// How the tables of a profile show performance events and their ratios.
#pragma once

#include "analysis/event_list.h"
#include "cli/table.h"

namespace luge::cli {

class EventColumns {
public:
    enum class Part : uint8_t { kSelf, kTotal };

    // The event that the rows are sorted by has its total too, and is never dropped.
    EventColumns(const trace::Trace& trace, Part part, std::optional<trace::NameId> sorted_by = std::nullopt);

    void add_headings(std::vector<TableColumn>& columns) const;
    void add_cells(std::vector<Cell>& cells, const analysis::CallSums& sums) const;
    // What the columns hold, and their sums.
    void add_remark(std::vector<std::string>& remarks, const analysis::CallSums& whole) const;

private:
    const trace::Trace& trace_;
    analysis::EventList list_;
    analysis::EventAmount analysis::EventSum::*part_;
    std::optional<trace::NameId> sorted_by_;
};

}  // namespace luge::cli
