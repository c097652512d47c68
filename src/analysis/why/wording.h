// The causes of slow calls, in words.
#pragma once

#include <string>

#include "analysis/why/explanation.h"

namespace luge::analysis {

// `lock`, `io`, `preempted` and so on.
std::string_view cause_name(Cause::Type type);
// `waited for mutex cache_mu in cache_get, held by thread 9456 in cache_get > rehash`
std::string describe_group(const trace::Trace& trace, const Explanation& explanation,
                           const CauseGroup& group);
// The lock, file or peer that a cause is about, or nothing.
std::string object_text(const Cause& cause);

}  // namespace luge::analysis
