// Runs SQL on a trace in place, with the schema of the SQLite export.
#pragma once

#include "analysis/selection.h"

namespace luge::formats {

class QuerySink {
public:
    virtual ~QuerySink() = default;

    virtual void begin(std::span<const std::string> columns) = 0;
    // NULL is an unknown value. Returns false for no more rows.
    virtual bool add(std::span<const trace::Argument> row) = 0;
};

// Only the last statement's rows go to the sink, so the others can make views. The selection must know ends
// everywhere. Throws a UsageError that points at a mistake in the query.
void run_query(const analysis::Selection& selection, const std::string& query, QuerySink& sink);

}  // namespace luge::formats
