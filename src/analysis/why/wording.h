// The causes of slow calls, in words.
#pragma once

#include <string>

#include "analysis/why/groups.h"

namespace luge::analysis {

// `lock`, `io`, `preempted` and so on.
std::string_view cause_name(Cause::Type type);
// `waited for mutex cache_mu in cache_get, held by thread loader (9456) in cache_get > rehash`
// `with_range` adds the range of the group's extra times, which tells it from others of the same cause.
std::string describe_group(const Evidence& evidence, NameId own_name, const CauseGroup& group,
                           bool with_range);
// The group's description without what differs from call to call: numbers, threads, and frames that are seen
// only by chance.
std::string gist_of(const Evidence& evidence, NameId own_name, const Cause& cause, bool is_timed);
// The lock, file or peer that a cause is about, or nothing.
std::string object_text(const Cause& cause);
// `loader (9456)`, or `9456` if the thread has no name of its own.
std::string thread_text(const trace::Trace& trace, trace::TrackId track);

}  // namespace luge::analysis
