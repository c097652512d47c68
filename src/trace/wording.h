// The words for the model's values, as the command line takes and prints them.
#pragma once

#include <bitset>
#include <string>
#include <string_view>

#include "trace/layout.h"
#include "trace/model.h"

namespace luge::trace {

using KindSet = std::bitset<256>;  // indexed by Kind, with room for those of later versions

std::string_view kind_name(Kind kind);
// Reads `function,library`, `all` or `none`. Throws a UsageError.
KindSet parse_kinds(std::string_view list);

// `call`, `instant`, `counter`, `flow` or `annotation`.
std::string_view role_name(Role role);
// One word for people: the kind, or `mark`, `flow` or `annotation`.
std::string_view sort_of(const Name& name);

// `thread`, `queue`, `ranges`, `off-cpu`, `counters` or `samples`.
std::string_view type_name(Track::Type type);
// Its text, with ` [sample]` if it is one, for formats that have no other way to say so.
std::string marked_text(const Name& name);

// `returned`, `unwound` or `unfinished`.
std::string_view outcome_name(Outcome outcome);

// `return`, `exit`, `_exit` and so on.
std::string_view how_name(ProcessEnd::How how);
// `SIGSEGV`
std::string signal_name(int signal);
// `returned 0 from main`, `was killed by SIGSEGV`: the rest of a sentence about a process.
std::string describe_end(const ProcessEnd& end);

// The processes that a signal has ended. SIGPIPE does not count, since it is how a pipeline ends.
class KilledProcesses {
public:
    void add_if_killed(const Process& process);
    // `cc1 (process 7) was killed by SIGKILL`, for the first few. Empty if there are none.
    std::string text() const;

private:
    static constexpr size_t kNamed = 3;

    std::vector<std::string> first_;
    size_t count_ = 0;
};

}  // namespace luge::trace
