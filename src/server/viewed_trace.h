// A trace as it was when it was opened, with its index and the work that is done on it.
#pragma once

#include <functional>
#include <string>

#include "analysis/timeline/index.h"
#include "server/jobs.h"

namespace luge::server {

using OpenTrace = std::function<trace::Trace()>;

class ViewedTrace {
public:
    // Starts to load or build the index.
    ViewedTrace(const OpenTrace& open, analysis::Filter its_filter, uint64_t its_generation);

    // Whether the folder now holds something else.
    bool has_changed() const;
    // Empty, unless the index could not be built.
    std::string index_failure() const;

    const uint64_t generation;  // ids of names and lanes hold within one generation
    const trace::Trace trace;
    const analysis::Filter filter;  // from the command line
    analysis::timeline::Index index{require_timeline(trace, "`luge view`"), filter};
    Jobs jobs;

private:
    Job indexing_;
};

}  // namespace luge::server
