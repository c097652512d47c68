// How the tables of a profile show its figures.
#pragma once

#include <span>

#include "analysis/call_tree.h"
#include "cli/table.h"

namespace luge::cli {

// Whether the error is large enough to show in three digits.
bool is_rough(uint64_t time_ns, uint64_t error_ns);

// A rough time is marked, and has only the digits that its error leaves standing. Its share is marked too.
Cell time_cell(double time_ns, uint64_t error_ns);
Cell upper_bound_cell(double time_ns, uint64_t error_ns);
Cell share_cell(uint64_t time_ns, uint64_t error_ns, uint64_t whole_ns);
Cell error_cell(uint64_t time_ns, uint64_t error_ns);
Cell calls_cell(const analysis::CallSums& sums, bool is_estimate, bool is_lower_bound);

// A column for each state of a thread that has a notable share of the time, unless that is the CPU alone.
class SplitColumns {
public:
    // The column that the rows are sorted by always shows.
    SplitColumns(const analysis::TimeSplit& shown, std::string_view sort_key);

    void add_headings(std::vector<TableColumn>& columns, int drop_order) const;
    void add_cells(std::vector<Cell>& cells, const analysis::TimeSplit& split, uint64_t time_ns,
                   uint64_t error_ns) const;

private:
    struct State {
        std::string_view key;
        std::string_view heading;
        uint64_t analysis::TimeSplit::*time;
    };
    std::string_view sort_key_;
    std::vector<State> states_;
};

// What Luge took, unless that is too little to matter.
std::optional<std::string> luge_remark(const analysis::CallSums& whole);

}  // namespace luge::cli
