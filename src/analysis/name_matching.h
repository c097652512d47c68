// Finds the same function in several traces, though its binary was rebuilt or renamed in between.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "trace/trace.h"

namespace luge::analysis {

// What several traces have in common, as the last of them calls it.
struct SharedName {
    trace::Name name;
    std::string module;
};

struct MatchedNames {
    std::vector<SharedName> shared;
    std::vector<std::vector<trace::NameId>> by_trace;  // for each of its names, an index into `shared`
    // The functions without a symbol of a rebuilt module cannot be told apart, and share one name.
    std::vector<std::string> modules_without_symbols;
};

MatchedNames match_names(std::span<const trace::Trace* const> traces);

// Whether it is a function that is named after its address.
bool lacks_symbol(const trace::Trace& trace, const trace::Name& name);

}  // namespace luge::analysis
