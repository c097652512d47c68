// Gathers the names that an answer refers to, so that it can describe each once.
#pragma once

#include <vector>

#include "support/json.h"
#include "trace/trace.h"

namespace luge::server {

class NameList {
public:
    explicit NameList(const trace::Trace& trace) : trace_(trace), is_used_(trace.names.size()) {}

    trace::NameId use(trace::NameId name) {
        is_used_[name] = true;
        return name;
    }
    // `[{"id": 3, "label": "ns::parse<…>", "sort": "function", "activity": null}]`
    Json json() const;

private:
    const trace::Trace& trace_;
    std::vector<bool> is_used_;
};

// A name's text without parameters, in a length that fits a row.
std::string label_of(const trace::Name& name);

}  // namespace luge::server
