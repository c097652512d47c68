// How a trace says which of a module's functions had probes. The functions themselves are not in the trace:
// a reader finds them again, by planning the same file.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "patch/plan.h"
#include "recorder/calls/c_library_calls.h"
#include "trace/model.h"

namespace luge::recorder {

// `chosen` says for each function whether the selection wants it traced.
void describe_probes(std::span<const patch::PlannedFunction> functions, const std::vector<bool>& chosen,
                     const Signatures& signatures, trace::Module& module);

// For each function, whether it had probes. Nothing if the module was described for other functions.
std::optional<std::vector<bool>> which_had_probes(std::span<const patch::PlannedFunction> functions,
                                                  const trace::Module& module);

}  // namespace luge::recorder
