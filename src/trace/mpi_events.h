// What the names and arguments of MPI's events mean.
#pragma once

#include <optional>
#include <string_view>

#include "trace/model.h"

namespace luge::trace {

enum class MpiEvent : uint8_t {
    kNone,
    kCall,
    kMessage,  // a point of one
    kAwaited,  // the call that it lies in waits for an earlier send or collective operation
};

MpiEvent mpi_event(const Name& name);

struct MpiArguments {
    enum class Step : uint8_t { kNone, kSent, kSeen, kReceived };

    // Of a malformed note, what comes before the fault.
    explicit MpiArguments(std::string_view note);

    Step step = Step::kNone;
    std::optional<uint64_t> message;
    std::optional<uint64_t> collective;
    std::optional<int> peer;  // ranks are those in MPI_COMM_WORLD
    std::optional<int> root;
    int ranks = 0;  // that take part
    int tag = 0;
    uint64_t bytes = 0;
    uint64_t communicator = 0;
};

// Whether no rank can leave that call before all have entered it.
bool is_meeting(const Name& name, const MpiArguments& arguments);

}  // namespace luge::trace
