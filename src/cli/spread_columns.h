// `--across`: each row's least, mean and greatest over ranks, processes or threads, in all three formats.
// Without the option, it adds nothing.
#pragma once

#include "analysis/profile/spread.h"
#include "cli/command.h"
#include "cli/table.h"
#include "support/json.h"

namespace luge::cli {

Option across_option();

class SpreadColumns {
public:
    // The one that a table shows. CSV and JSON have all.
    enum class Figure : uint8_t { kSelf, kTotal, kCalls };

    SpreadColumns(const Arguments& arguments, const analysis::Selection& selection, Figure figure);

    // For build_profile().
    analysis::Breakdown* breakdown() { return breakdown_.get(); }
    // The functions below take these rows, which must stay where they are.
    void measure(std::span<const analysis::CallSums* const> rows, bool lack_idle_time = false);

    void add_headings(std::vector<TableColumn>& columns) const;
    void add_cells(std::vector<Cell>& cells, const analysis::CallSums& row, bool has_estimated_calls) const;
    void add_remark(std::vector<std::string>& remarks) const;

    // The heads and the fields each start with a comma.
    std::string csv_heads() const;
    std::string csv_fields(const analysis::CallSums& row) const;
    void add_json(Json::Members& members, const analysis::CallSums& row) const;
    void add_whole_json(Json::Members& members) const;

private:
    // What --rank, --process or --thread takes to choose it.
    int id_of(uint32_t participant) const;
    std::string label_of(uint32_t participant) const;

    const trace::Trace& trace_;
    const Figure figure_;
    std::unique_ptr<analysis::Breakdown> breakdown_;
    std::unordered_map<const analysis::CallSums*, analysis::RowSpread> spreads_;
};

}  // namespace luge::cli
