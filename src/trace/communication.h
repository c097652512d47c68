// The arguments of the events by which the ranks of a parallel job communicate.
#pragma once

#include <optional>
#include <string_view>

#include "trace/model.h"

namespace luge::trace {

struct Communication {
    enum class Step : uint8_t { kNone, kSent, kSeen, kReceived };
    enum class Lock : uint8_t { kNone, kShared, kExclusive };

    // A malformed note gives the arguments that come before the fault.
    explicit Communication(std::string_view note);

    Step step = Step::kNone;
    std::optional<uint64_t> message;     // an id that both ends share
    std::optional<uint64_t> collective;  // an id that all ranks of the operation share
    std::optional<int> peer;             // `peer` and `root` are ranks in the whole job
    std::optional<int> root;
    int ranks = 0;         // that take part
    int remote_ranks = 0;  // those of them in the other group of an intercommunicator
    int tag = 0;
    uint64_t bytes = 0;
    uint64_t communicator = 0;
    // Links the start of an operation to the later call that completes it. A send that needs none has 0.
    std::optional<uint64_t> request;
    Collective operation = Collective::kNone;  // of a request
    bool is_cancelled = false;
    bool follows_work = false;  // a poll: the thread has computed since the previous one
    Lock lock = Lock::kNone;    // under which a one-sided call is made

    // Only where a communicator is told.
    int rank = 0;    // within the rank's own group
    int leader = 0;  // that group's first member, in the whole job
    std::optional<uint64_t> parent;
};

// Whether no rank can leave a call before all have entered it.
bool is_barrier(const Name& name, const Communication& arguments);

}  // namespace luge::trace
