// The arguments of the events by which the ranks of a parallel job communicate.
#pragma once

#include <optional>
#include <string_view>

#include "trace/model.h"

namespace luge::trace {

struct Communication {
    enum class Step : uint8_t { kNone, kSent, kSeen, kReceived };

    // A malformed note gives the arguments that come before the fault.
    explicit Communication(std::string_view note);

    Step step = Step::kNone;
    std::optional<uint64_t> message;     // an id that both ends share
    std::optional<uint64_t> collective;  // an id that all ranks of the operation share
    std::optional<int> peer;             // `peer` and `root` are ranks in the whole job
    std::optional<int> root;
    int ranks = 0;  // that take part
    int tag = 0;
    uint64_t bytes = 0;
    uint64_t communicator = 0;
};

// Whether no rank can leave a call before all have entered it.
bool is_barrier(const Name& name, const Communication& arguments);

}  // namespace luge::trace
