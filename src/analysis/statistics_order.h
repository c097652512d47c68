// The orders in which statistics are shown.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "analysis/statistics.h"

namespace luge::analysis {

struct SortKey {
    std::string_view name;
    double (*value)(const NameStatistics&);  // the largest comes first, and names break ties
};

std::span<const SortKey> sort_keys();
// Throws a UsageError if there is none of that name.
const SortKey& sort_key(std::string_view name);
void sort_rows(std::vector<NameStatistics>& rows, const trace::Trace& trace, const SortKey& key);
// By the self count of a performance event, and then by its total.
void sort_rows_by_event(std::vector<NameStatistics>& rows, NameId event);

}  // namespace luge::analysis
